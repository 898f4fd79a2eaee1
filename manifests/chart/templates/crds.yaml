{{- /* Helm never upgrades what is in a chart's crds/ folder, so these are templates. */}}
{{- if and (include "remediator.hasClusterResources" .) (ne (toString .Values.installCrds) "false") }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
  {{- $crd := $.Files.Get $path | fromYaml }}
  {{- if or (ne $crd.spec.names.kind "FlinkApproval") $.Values.config.tenantApproval }}
    {{- /* Helm refuses to install over a CRD of another release, or one that was applied by hand. */}}
    {{- $existing := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
    {{- $owner := dig "metadata" "annotations" dict $existing }}
    {{- $isOurs := and (eq (get $owner "meta.helm.sh/release-name") $.Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $.Release.Namespace) }}
    {{- if or (empty $existing) $isOurs }}
      {{- /* Deleting a CRD deletes its objects, which are the history. */}}
      {{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep)) | toYaml }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
