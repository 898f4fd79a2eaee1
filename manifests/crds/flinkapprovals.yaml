apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinkapprovals.flink-remediator.io
spec:
  group: flink-remediator.io
  scope: Namespaced
  names: { kind: FlinkApproval, plural: flinkapprovals, singular: flinkapproval }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Resource, type: string, jsonPath: .spec.resource.name }
        - { name: By, type: string, jsonPath: .spec.approvedBy }
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Message, type: string, jsonPath: .status.message, priority: 1 }
      schema:
        openAPIV3Schema:
          description: A tenant's approval of one plan, made by `flink-remediator approve`.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [resource, proposal, planId, approvedBy]
              x-kubernetes-validations:
                - { rule: self == oldSelf, message: an approval cannot be changed; make another }
              properties:
                resource:
                  description: The Flink resource, which is in this namespace.
                  type: object
                  required: [kind, name]
                  properties:
                    kind:
                      type: string
                      enum: [FlinkDeployment, FlinkSessionJob, FlinkStateSnapshot, FlinkBlueGreenDeployment]
                    name: { type: string, minLength: 1, maxLength: 253 }
                proposal: { description: From the FlinkIncident's plan., type: string, minLength: 1, maxLength: 128 }
                planId: { description: From the FlinkIncident's plan., type: string, minLength: 1, maxLength: 128 }
                from:
                  description: A checkpoint or savepoint to restore from instead.
                  type: string
                  minLength: 1
                  maxLength: 2048
                approvedBy:
                  description: Your user name. An admission policy refuses any other.
                  type: string
                  minLength: 1
                  maxLength: 512
            status:
              description: The daemon's answer.
              type: object
              properties:
                phase: { type: string, enum: [Accepted, Refused] }
                message: { type: string }
