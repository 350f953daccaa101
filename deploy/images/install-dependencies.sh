#!/bin/sh
# Installs one service's dependencies into an environment. Run it beside pyproject.toml and constraints.txt.
#   install-dependencies.sh ENVIRONMENT SERVICE TORCH
set -eu
environment=$1 service=$2 torch=$3
extras=$(python3 "$(dirname "$0")/service_extras.py" "$service")
work=$(mktemp -d)

cp "$(dirname "$0")/left-out.txt" "$work/excluded"
if [ "$service" = datasets ]; then
  extras="$extras vad"
  # silero-vad asks for torch, but only its ONNX file is read.
  echo torch >>"$work/excluded"
fi

case $torch in
  cu130) ;; # PyPI's own build.
  cpu | cu126 | cu128) export UV_TORCH_BACKEND="$torch" ;;
  *)
    echo "TORCH is '$torch'. Use cpu, cu126, cu128 or cu130." >&2
    exit 2
    ;;
esac

# shellcheck disable=SC2046,SC2086 # Each extra is an argument.
uv pip install --python "$environment" --requirements pyproject.toml $(printf -- '--extra=%s ' $extras) \
  --constraints constraints.txt --excludes "$work/excluded"
case $service in
  # Only its weights are read, and its requirements need a compiler.
  cleaner | all) uv pip install --python "$environment" --no-deps resemblyzer==0.1.4 ;;
esac
rm -r "$work"
