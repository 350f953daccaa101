{{/* Takes (list VARIABLE REFERENCE). */}}
{{- define "voxtune.fromSecret" -}}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ (last .).name | quote }}, key: {{ (last .).key | quote }}}
{{- end }}

{{/* A service gets only the credentials that it uses. Takes (list ROOT WORKLOAD). */}}
{{- define "voxtune.environment" -}}
{{- $root := first . }}
{{- $it := last . }}
{{- $values := $root.Values }}
{{- $name := include "voxtune.name" $root -}}
- {name: VOXTUNE_HOME, value: /var/lib/voxtune}
- {name: VOXTUNE_METRICS_LISTEN, value: "0.0.0.0:9464"}
- {name: VOXTUNE_ORCHESTRATOR_ADDRESS, value: "{{ $name }}-orchestrator.{{ $root.Release.Namespace }}.svc:50051"}
{{- if eq $it.service "gateway" }}
- {name: VOXTUNE_HTTP_LISTEN, value: "0.0.0.0:8080"}
- {name: VOXTUNE_HTTP_MAX_FORM_MIB, value: "{{ int $it.maxFormMiB }}"}
- {name: VOXTUNE_CORS_ORIGINS, value: {{ join "," $it.corsOrigins | quote }}}
{{- else }}
- {name: VOXTUNE_LISTEN, value: "0.0.0.0:50051"}
- {name: VOXTUNE_PROBE_LISTEN, value: "0.0.0.0:50050"}
- {name: VOXTUNE_HARDWARE_ADDRESS, value: "{{ $name }}-hardware.{{ $root.Release.Namespace }}.svc:50051"}
{{ include "voxtune.fromSecret" (list "VOXTUNE_SERVICE_KEY" $values.secrets.serviceKey) }}
{{- end }}

{{- if $values.tls.secretName }}
- {name: VOXTUNE_TLS_CERTIFICATE, value: /etc/voxtune/tls/tls.crt}
- {name: VOXTUNE_TLS_KEY, value: /etc/voxtune/tls/tls.key}
- {name: VOXTUNE_TLS_CA, value: /etc/voxtune/tls/ca.crt}
- {name: VOXTUNE_TLS_NAME, value: {{ $values.tls.name | default (include "voxtune.apiHost" $root) | quote }}}
{{- end }}

{{- if eq $it.service "hardware" }}
- name: VOXTUNE_POOLS
  value: {{ include "voxtune.declaredPools" $root | quote }}
{{- else if ne $it.service "gateway" }}
{{- with $values.store }}
- {name: VOXTUNE_STORE_URL, value: {{ .url | quote }}}
{{- with .region }}
- {name: AWS_REGION, value: {{ quote . }}}
{{- end }}
{{- with .endpoint }}
- {name: AWS_ENDPOINT, value: {{ quote . }}}
- {name: AWS_ALLOW_HTTP, value: {{ hasPrefix "http://" . | quote }}}
{{- end }}
{{- with $secret := .credentialsSecret }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
{{ include "voxtune.fromSecret" (list . (dict "name" $secret "key" .)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- if eq $it.service "orchestrator" }}
- {name: VOXTUNE_API_KEYS_FILE, value: /etc/voxtune/keys/api-keys}
{{- if $values.projects }}
- {name: VOXTUNE_PROJECTS, value: {{ include "voxtune.projects" $root | quote }}}
{{- end }}
{{- if ($values.secrets.webhooks).name }}
{{ include "voxtune.fromSecret" (list "VOXTUNE_WEBHOOKS" $values.secrets.webhooks) }}
{{- end }}
{{ include "voxtune.fromSecret" (list "VOXTUNE_DATABASE_URL" $values.secrets.databaseUrl) }}
{{- else if or $it.trainer (eq $it.service "datasets") }}
- name: POD_IP
  valueFrom:
    fieldRef: {fieldPath: status.podIP}
- {name: VOXTUNE_ADVERTISE_ADDRESS, value: "$(POD_IP):50051"}
- {name: VOXTUNE_STOP_GRACE_SECONDS, value: "{{ int $values.stopGraceSeconds }}"}
{{- end }}

{{- if or $it.trainer (eq $it.service "hardware") }}
{{- with $values.models.endpoint }}
- {name: HF_ENDPOINT, value: {{ quote . }}}
{{- end }}
{{- with $values.models.proxy }}
- {name: ALL_PROXY, value: {{ quote . }}}
{{- end }}
{{- with $values.models.noProxy }}
- {name: NO_PROXY, value: {{ join "," . | quote }}}
{{- end }}
{{- if $values.models.offline }}
- {name: HF_HUB_OFFLINE, value: "1"}
{{- end }}
{{- end }}

{{- if $it.trainer }}
- {name: VOXTUNE_POOL, value: {{ quote $it.name }}}
- {name: HF_HOME, value: /var/cache/hub}
{{- if $values.secrets.hubToken.name }}
{{ include "voxtune.fromSecret" (list "HF_TOKEN" $values.secrets.hubToken) }}
{{- end }}
{{- if $values.models.offlineClaim }}
- {name: VOXTUNE_MODELS_DIR, value: /mnt/models}
{{- end }}
{{- with $it.scaleFromZero }}
- {name: VOXTUNE_WORKER_IDLE_SECONDS, value: "{{ .idleSeconds | default 300 | int }}"}
{{- end }}
{{- end }}

{{- with concat $values.env ($it.env | default list) }}
{{ toYaml . }}
{{- end }}
{{- end }}
