{{- $image := .Values.image }}
{{- $ca := .Values.caBundle | default dict }}
{{- $env := .Values.env | default list }}
{{- with .Values.operatorNamespace }}
  {{- $env = append $env (dict "name" "FLINK_OPERATOR_NAMESPACE" "value" .) }}
{{- end }}
{{- if $ca.configMap }}
  {{- $env = append $env (dict "name" "NODE_EXTRA_CA_CERTS" "value" "/etc/flink-remediator/ca/ca.crt") }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "remediator.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  # A standby is ready, so a new pod need not lead for the rollout to go on. One with a bad config replaces nothing.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "remediator.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "remediator.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "remediator.config" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: flink-remediator
      # Service links would add FLINK_REMEDIATOR_* variables, which is the daemon's own prefix.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: flink-remediator
          {{- if $image.digest }}
          image: "{{ $image.repository }}@{{ $image.digest }}"
          {{- else }}
          image: "{{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}"
          {{- end }}
          imagePullPolicy: {{ $image.pullPolicy }}
          args:
            - run
            - --config=/etc/flink-remediator/config/config.yaml
            - --listen=:8080
          {{- with $env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/flink-remediator/config
              readOnly: true
            {{- range $index, $secret := .Values.secretMounts }}
            - name: secret-{{ $index }}
              mountPath: /etc/flink-remediator/secrets/{{ $secret }}
              readOnly: true
            {{- end }}
            {{- if $ca.configMap }}
            - name: ca-bundle
              mountPath: /etc/flink-remediator/ca
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: flink-remediator
        {{- range $index, $secret := .Values.secretMounts }}
        - name: secret-{{ $index }}
          secret:
            secretName: {{ quote $secret }}
        {{- end }}
        {{- if $ca.configMap }}
        - name: ca-bundle
          configMap:
            name: {{ quote $ca.configMap }}
            items:
              - key: {{ $ca.key | default "ca.crt" | quote }}
                path: ca.crt
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "remediator.selector" . | nindent 14 }}
      {{- with $image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
