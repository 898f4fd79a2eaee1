# The specs of the chart's ValidatingAdmissionPolicies. The templates fill in the words in capitals.
tenant-approval:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [flink-remediator.io], apiVersions: ["*"], resources: [flinkapprovals], operations: [CREATE] }
  validations:
    # The daemon looks for this message in the answer to a dry run, to see that the policy is in force.
    - expression: object.spec.approvedBy == request.userInfo.username
      message: spec.approvedBy must be your own user name
      reason: Forbidden
    # The daemon writes the path into the spec, which must not give anyone a right that they lack.
    - expression: >-
        !has(object.spec.from) || authorizer.group('flink.apache.org').resource(object.spec.resource.kind.lowerAscii() + 's')
        .namespace(request.namespace).name(object.spec.resource.name).check('patch').allowed()
      message: naming a path to restore from takes the right to patch the Flink resource
      reason: Forbidden
watched-namespaces:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [flink.apache.org], apiVersions: ["*"], resources: ["*"], operations: [UPDATE] }
  matchConditions:
    - name: is-the-daemon
      expression: request.userInfo.username == 'DAEMON_USER'
  validations:
    - expression: >-
        request.namespace in WATCHED_NAMESPACES
      message: flink-remediator may write only in the namespaces that it watches
      reason: Forbidden
pod-templates:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [apps], apiVersions: [v1], resources: [deployments, replicasets], operations: [UPDATE] }
  matchConditions:
    - name: is-the-daemon
      expression: request.userInfo.username == 'DAEMON_USER'
  validations:
    - expression: object.spec.template == oldObject.spec.template
      message: flink-remediator may not change a pod template
      reason: Forbidden
