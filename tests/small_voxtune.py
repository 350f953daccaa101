"""The command line as the guides' tests run it: on smoke bases, for two steps, and with ids for placeholders."""

import sys

from voxtune import Client
from voxtune.cli import main

PUBLISHED_BASE = "whisper-tiny"


def made_small(words):
    words = ["funasr/smoke" if word == PUBLISHED_BASE else word for word in words]
    match words:
        case ["train", *_]:
            return [*words, "--steps", "2", *["--base", "smoke"] * ("--base" not in words)]
        case ["jobs", "resume", *_]:
            return [*words, "--steps", "3"]
        case ["datasets", "clean", *_]:
            return [*words, "--set", f"transcriber={PUBLISHED_BASE}"]
        case ["datasets", "audio" | "edit", dataset, *_]:
            with Client() as client:
                return [word.replace("CLIP", next(client.list_clips(dataset)).id[:8]) for word in words]
        case ["jobs", "export", job, "CHECKPOINT", *rest]:
            with Client() as client:
                return ["jobs", "export", job, client.list_checkpoints(job)[0].id, *rest]
    return words


if __name__ == "__main__":
    sys.argv[1:] = made_small(sys.argv[1:])
    main()
