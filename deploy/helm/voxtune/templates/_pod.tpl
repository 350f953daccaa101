{{/* Each of these takes (list ROOT WORKLOAD). */}}

{{- define "voxtune.podBasics" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
# A Service named voxtune would otherwise put VOXTUNE_* variables of its own into every container.
enableServiceLinks: false
securityContext:
  {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with pick (last .) "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "voxtune.containerBasics" -}}
{{- $root := first . }}
{{- $it := last . }}
{{- $image := $root.Values.image -}}
image: {{ $it.image | default (printf "%s:%s-%s-%s" $image.repository ($image.tag | default $root.Chart.AppVersion) $it.service $it.torch) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  {{- toYaml $it.resources | nindent 2 }}
{{- end }}

{{- define "voxtune.pod" -}}
{{- $root := first . }}
{{- $it := last . }}
{{- $values := $root.Values }}
{{- $isCalled := has $it.service (list "orchestrator" "gateway") }}
{{- $annotations := deepCopy ($it.podAnnotations | default dict) }}
{{- if $it.scaleFromZero }}
  {{- /* Such a worker leaves by itself when it is idle, so one that is still there is not to be moved. */}}
  {{- $_ := merge $annotations (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "false" "karpenter.sh/do-not-disrupt" "true") }}
{{- end -}}
metadata:
  labels:
    {{- merge (include "voxtune.workloadSelector" . | fromYaml) ($it.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- include "voxtune.podBasics" . | nindent 2 }}
  {{- if not (has $it.service (list "hardware" "gateway")) }}
  serviceAccountName: {{ include "voxtune.serviceAccount" $root | quote }}
  {{- end }}
  restartPolicy: {{ empty $it.scaleFromZero | ternary "Always" "Never" }}
  {{- if or $it.trainer (eq $it.service "datasets") }}
  terminationGracePeriodSeconds: {{ add $values.stopGraceSeconds 15 }}
  {{- end }}
  {{- if hasKey $it "topologySpreadConstraints" }}
  topologySpreadConstraints:
    {{- toYaml $it.topologySpreadConstraints | nindent 4 }}
  {{- else if $isCalled }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "voxtune.workloadSelector" . | nindent 10 }}
  {{- end }}
  containers:
    - name: {{ $it.service }}
      {{- include "voxtune.containerBasics" . | nindent 6 }}
      args: [serve, {{ $it.service }}]
      env:
        {{- include "voxtune.environment" . | nindent 8 }}
      {{- $probe := "grpc: {port: 50050}" }}
      ports:
        {{- if eq $it.service "gateway" }}
        {{- $probe = printf "httpGet: {port: 8080, path: /healthz, scheme: %s}" (empty $values.tls.secretName | ternary "HTTP" "HTTPS") }}
        - {name: http, containerPort: 8080}
        {{- else }}
        - {name: grpc, containerPort: 50051}
        # The kubelet speaks no TLS, so health has a plain port to itself.
        - {name: probe, containerPort: 50050}
        {{- end }}
        - {name: metrics, containerPort: 9464}
      startupProbe: { {{- $probe }}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 150}
      readinessProbe: { {{- $probe }}, periodSeconds: 5, timeoutSeconds: 5}
      # Patient, because a run can keep every core of its pod busy.
      livenessProbe: { {{- $probe }}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
      {{- if $isCalled }}
      # It serves on until the Service has stopped sending it new connections.
      lifecycle: {preStop: {sleep: {seconds: 5}}}
      {{- end }}
      volumeMounts:
        - {name: home, mountPath: /var/lib/voxtune}
        - {name: tmp, mountPath: /tmp}
        {{- if $values.tls.secretName }}
        - {name: tls, mountPath: /etc/voxtune/tls, readOnly: true}
        {{- end }}
        {{- if eq $it.service "orchestrator" }}
        - {name: api-keys, mountPath: /etc/voxtune/keys, readOnly: true}
        {{- end }}
        {{- if $it.trainer }}
        - {name: shared-memory, mountPath: /dev/shm}
        - {name: hub, mountPath: /var/cache/hub}
        {{- if $values.models.offlineClaim }}
        - {name: models, mountPath: /mnt/models, readOnly: true}
        {{- end }}
        {{- end }}
        {{- with $it.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - {name: home, emptyDir: {}}
    - {name: tmp, emptyDir: {}}
    {{- with $values.tls.secretName }}
    - {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 288}} # 0440
    {{- end }}
    {{- if eq $it.service "orchestrator" }}
    {{- with $values.secrets.apiKeys }}
    - {name: api-keys, secret: {secretName: {{ quote .name }}, items: [{key: {{ quote .key }}, path: api-keys}], defaultMode: 288}}
    {{- end }}
    {{- end }}
    {{- if $it.trainer }}
    - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: {{ $it.sharedMemoryGiB }}Gi}}
    {{- with $values.models.cacheClaim }}
    - {name: hub, persistentVolumeClaim: {claimName: {{ quote . }}}}
    {{- else }}
    - {name: hub, emptyDir: {}}
    {{- end }}
    {{- with $values.models.offlineClaim }}
    - {name: models, persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}}
    {{- end }}
    {{- end }}
    {{- with $it.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
