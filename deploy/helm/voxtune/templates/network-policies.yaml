{{- /* Takes (list ROOT SERVICES). */}}
{{- define "voxtune.peer" -}}
- podSelector:
    matchLabels:
      {{- include "voxtune.selector" (first .) | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: {{ toJson (last .) }}}
{{- end }}

{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $trainers := list }}
{{- range .Values.pools }}{{ $trainers = append $trainers .trainer | uniq }}{{ end }}
{{- $workers := append $trainers "datasets" }}
{{- $calls := dict "orchestrator" (append $workers "hardware") "hardware" list "migrate" list }}
{{- range $workers }}{{ $_ := set $calls . (list "orchestrator" "hardware") }}{{ end }}
{{- if (.Values.gateway).enabled }}{{ $_ := set $calls "gateway" (list "orchestrator") }}{{ end }}
{{- $reaches := dict "orchestrator" (list "database" "store" "webhooks") "gateway" list "hardware" (list "hub") "datasets" (list "store") "migrate" (list "database") }}

{{- range $service, $called := $calls }}
{{- $callers := list }}
{{- range $other, $its := $calls }}{{ if has $service $its }}{{ $callers = append $callers $other }}{{ end }}{{ end }}
{{- $ranks := and $policy.multiWorkerJobs (has $service $trainers) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "voxtune.metadata" (list $ $service) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "voxtune.serviceSelector" (list $ $service) | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress.enabled }}, Egress{{ end }}]
  {{- if ne $service "migrate" }}
  ingress:
    {{- if $callers }}
    - ports: [{protocol: TCP, port: 50051}]
      from:
        {{- include "voxtune.peer" (list $ $callers) | nindent 8 }}
    {{- end }}
    {{- with get (dict "orchestrator" 50051 "gateway" 8080) $service }}
    - ports: [{protocol: TCP, port: {{ . }}}]
      {{- with $policy.clients }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- with $policy.monitoring }}
    - ports: [{protocol: TCP, port: 9464}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if $ranks }}
    - ports: [{protocol: TCP}]
      from:
        {{- include "voxtune.peer" (list $ (list $service)) | nindent 8 }}
    {{- end }}
  {{- end }}
  {{- if $policy.egress.enabled }}
  egress:
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- if $called }}
    - ports: [{protocol: TCP, port: 50051}]
      to:
        {{- include "voxtune.peer" (list $ $called) | nindent 8 }}
    {{- end }}
    {{- if $ranks }}
    - ports: [{protocol: TCP}]
      to:
        {{- include "voxtune.peer" (list $ (list $service)) | nindent 8 }}
    {{- end }}
    {{- range dig $service (list "store" "hub") $reaches }}
    {{- with get $policy.egress . }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
