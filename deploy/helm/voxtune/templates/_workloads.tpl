{{/*
A workload is a core service or a pool: its values, with `name`, `service`, `torch` and `resources` filled in.
This gives them all as JSON, by name.
*/}}
{{- define "voxtune.workloads" -}}
{{- $all := dict }}
{{- range $name := list "orchestrator" "hardware" "datasets" }}
  {{- $_ := set $all $name (merge (dict "name" $name "service" $name "torch" "cpu") (get $.Values $name)) }}
{{- end }}
{{- $_ := set $all.hardware "replicas" 1 }}
{{- if (.Values.gateway).enabled }}
  {{- if hasKey .Values.pools "gateway" }}{{ fail "A pool is named gateway, as the gateway's own pods are. Rename it." }}{{ end }}
  {{- $_ := set $all "gateway" (merge (dict "name" "gateway" "service" "gateway" "torch" "cpu") .Values.gateway) }}
{{- end }}

{{- range $name, $given := .Values.pools }}
  {{- $pool := deepCopy $.Values.poolDefaults }}
  {{- range $key, $value := $given }}{{ $_ := set $pool $key $value }}{{ end }}
  {{- $limits := dict "cpu" (toString $pool.cpus) "memory" (printf "%vGi" $pool.memoryGiB) }}
  {{- $torch := "cpu" }}
  {{- if $pool.gpu }}
    {{- $_ := set $limits $pool.gpuResource (toString $pool.gpus) }}
    {{- $torch = lt (float64 $pool.gpu.capability) 7.5 | ternary "cu126" "cu130" }}
    {{- $toleration := dict "key" $pool.gpuResource "operator" "Exists" "effect" "NoSchedule" }}
    {{- $_ := set $pool "tolerations" (append ($pool.tolerations | default list) $toleration) }}
  {{- else if hasKey $given "gpus" }}
    {{- fail (printf "pools.%s has `gpus` but no `gpu`. Describe the card, so that jobs can be planned for it." $name) }}
  {{- end }}
  {{- $requests := merge (dict "ephemeral-storage" (printf "%vGi" $pool.diskGiB)) $limits }}
  {{- $_ := set $pool "resources" (dict "requests" $requests "limits" $limits) }}
  {{- $_ := set $pool "torch" ($pool.torch | default $torch) }}
  {{- $_ := set $pool "name" $name }}
  {{- $_ := set $pool "service" $pool.trainer }}
  {{- $_ := set $all $name $pool }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* VOXTUNE_PROJECTS. */}}
{{- define "voxtune.projects" -}}
{{- $projects := dict }}
{{- range $name, $given := .Values.projects }}
  {{- $limits := dict }}
  {{- range $key, $value := $given }}{{ $_ := set $limits ($key | replace "GiB" "Gib" | snakecase) $value }}{{ end }}
  {{- $_ := set $projects $name $limits }}
{{- end }}
{{- toJson $projects }}
{{- end }}

{{/* VOXTUNE_POOLS, from which a job is planned for a pool that has no worker up. */}}
{{- define "voxtune.declaredPools" -}}
{{- $declared := list }}
{{- range include "voxtune.workloads" . | fromJson }}
  {{- $most := dig "scaleFromZero" "maxWorkers" .replicas . }}
  {{- if and .trainer $most }}
    {{- $pool := dict "name" .name "service" .trainer "cpus" .cpus "memory_gib" .memoryGiB "most_workers" $most }}
    {{- if .gpu }}
      {{- $capability := printf "%.1f" (float64 .gpu.capability) }}
      {{- $_ := set $pool "gpu" (dict "name" .gpu.name "vram_gib" .gpu.vramGiB "capability" $capability) }}
      {{- $_ := set $pool "gpus" .gpus }}
    {{- end }}
    {{- $declared = append $declared $pool }}
  {{- end }}
{{- end }}
{{- toJson $declared }}
{{- end }}
