{{- /*
A role with `rules` in each of `namespaces`, or across the cluster if there are none. It is bound to `subjects`
if that key is given, and else to the daemon. Its name holds the release's namespace, so that releases never share one.
`aggregateTo` names built-in ClusterRoles that take its rules in.
*/}}
{{- define "remediator.grant" }}
{{- $name := printf "flink-remediator:%s:%s" .root.Release.Namespace .purpose }}
{{- $daemon := dict "kind" "ServiceAccount" "name" "flink-remediator" "namespace" .root.Release.Namespace }}
{{- $subjects := hasKey . "subjects" | ternary .subjects (list $daemon) }}
{{- range $namespace := .namespaces | default (list "") | uniq }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "remediator.labels" $.root | fromYaml) }}
{{- range $.aggregateTo }}
  {{- $_ := set $metadata.labels (printf "rbac.authorization.k8s.io/aggregate-to-%s" .) "true" }}
{{- end }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $.rules | nindent 2 }}
{{- with $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- /* files/permissions.yaml, with the names of the store's pages written out. */}}
{{- define "remediator.permissions" }}
{{- $pages := list }}
{{- range until 64 }}{{ $pages = append $pages (printf "flink-remediator-store-%d" .) }}{{ end }}
{{- .Files.Get "files/permissions.yaml" | replace "[STORE_PAGES]" (toJson $pages) }}
{{- end }}
