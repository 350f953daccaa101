{{- if (.Values.gateway).enabled }}
{{- $gateway := .Values.gateway }}
{{- $scheme := empty .Values.tls.secretName | ternary "http" "https" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "voxtune.metadata" (list . "gateway") | nindent 2 }}
  {{- with $gateway.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $gateway.service.type }}
  selector:
    {{- include "voxtune.serviceSelector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: {{ $scheme }}, appProtocol: {{ $scheme }}, port: {{ int $gateway.service.port }}, targetPort: http}
{{- if $gateway.ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "voxtune.metadata" (list . "gateway") | nindent 2 }}
  {{- with $gateway.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $gateway.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $gateway.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $gateway.ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $gateway.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "voxtune.name" . }}-gateway, port: {name: {{ $scheme }}}}
{{- end }}
{{- end }}
