# Each alert keeps only the labels that name an install or a Flink resource, since a scrape may add any others for each pod.
# Only the leader reports the store's state, so `max_over_time(...[3m])` carries an alert through a failover.
groups:
  - name: flink-remediator
    rules:
      - alert: FlinkRemediatorAbsent
        expr: absent(flink_remediator_info)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No flink-remediator is being scraped.
          description: Flink jobs that are down may go unnoticed. Check the pods and the scrape config.
      - alert: FlinkRemediatorNoLeader
        expr: max by (cluster, namespace, job) (flink_remediator_leader) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No replica holds the Lease.
          description: Nothing is fixed. Look for a missing permission in the pods' logs.
      - alert: FlinkRemediatorOutOfSync
        expr: flink_remediator_ready == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A replica's watches are out of sync.
          description: Its /readyz names the watches, and its log gives the cause.
      - alert: FlinkRemediatorBlindSpot
        expr: max by (cluster, namespace, exported_namespace, job) (flink_remediator_blind_spots) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Part of the cluster cannot be read.
          description: Jobs that are down there may go unnoticed. The log names the watch and the cause.
      - alert: FlinkRemediatorLedgerUnusable
        expr: max by (cluster, namespace, job) (max_over_time(flink_remediator_ledger_ok[3m])) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The store cannot be read or written.
          description: No fix is applied without it. The leader's log gives the cause.
      - alert: FlinkRemediatorBreakerLatched
        expr: max by (cluster, namespace, job, rule) (max_over_time(flink_remediator_breaker_latched[3m])) == 1
        labels: { severity: warning }
        annotations:
          summary: The breaker of {{ $labels.rule }} is latched.
          description: Its fixes kept failing verification. Find out why, and only then resume.
      - alert: FlinkRemediatorStorm
        expr: max by (cluster, namespace, job) (max_over_time(flink_remediator_storm[3m])) == 1
        labels: { severity: warning }
        annotations:
          summary: Many Flink resources went wrong at once.
          description: Look for a common cause. Fixes with no undo may be held meanwhile.
      - alert: FlinkRemediatorLeftPaused
        expr: max by (cluster, namespace, job) (max_over_time(flink_remediator_paused[3m])) == 1
        for: 4h
        labels: { severity: info }
        annotations:
          summary: Fixes have been paused for four hours.
          description: The status command shows who paused them, and why.
      - alert: FlinkRemediatorAlertsLost
        expr: |
          sum by (cluster, namespace, job, destination) (
            increase(flink_remediator_deliveries_total{result=~"failed|dropped"}[15m])
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: Messages to {{ $labels.destination }} are being refused or dropped.
          description: The leader's log has the receiver's own answer.
      - alert: FlinkRemediatorAlertsDelayed
        expr: |
          max by (cluster, namespace, job, destination) (max_over_time(flink_remediator_outbox_oldest_seconds[3m])) > 600
        labels: { severity: warning }
        annotations:
          summary: Messages to {{ $labels.destination }} have waited for over ten minutes.
          description: They are kept for a day. The leader's log gives the cause.
      - alert: FlinkRemediatorIncidentsUnlisted
        expr: max by (cluster, namespace, job) (max_over_time(flink_remediator_incidents_unlisted[3m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Too many incidents are open for each to have an alert of its own.
          description: Look for a common cause. The status command lists them all.

      # These two have the incident's severity. They leave out its rule and phase, which a failed fix changes, and they
      # count minutes in place of `for`, which would start again when the severity changes.
      # A scrape without honor_labels has the resource's namespace in exported_namespace.
      - alert: FlinkResourceNeedsPerson
        expr: |
          label_replace(
            max by (cluster, namespace, exported_namespace, name, kind, severity) (
              max_over_time(flink_remediator_incident_open[3m])
            )
            and on (cluster, namespace, exported_namespace, name, kind)
            count_over_time(
              max by (cluster, namespace, exported_namespace, name, kind) (
                flink_remediator_incident_open{phase=~"NeedsPerson|AwaitingApproval|GaveUp"}
              )[30m:1m]
            ) > 5,
            "namespace", "$1", "exported_namespace", "(.+)"
          )
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} needs a person."
          description: Run flink-remediator why {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }}
      - alert: FlinkResourceStillStuck
        expr: |
          label_replace(
            max by (cluster, namespace, exported_namespace, name, kind, severity) (
              max_over_time(flink_remediator_incident_open{severity!="info"}[3m])
            )
            and on (cluster, namespace, exported_namespace, name, kind)
            count_over_time(
              max by (cluster, namespace, exported_namespace, name, kind) (
                max_over_time(flink_remediator_incident_open{severity!="info"}[3m])
              )[30m:1m]
            ) >= 30,
            "namespace", "$1", "exported_namespace", "(.+)"
          )
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has had an incident for 30 minutes."
          description: Run flink-remediator why {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }}
