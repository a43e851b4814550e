# Alerts for daemons that are scraped as the job "osgitops". docs/alerts.md says what to do about each.
groups:
  - name: osgitops
    rules:
      - alert: OsgitopsDown
        expr: up{job="osgitops"} == 0 or absent(up{job="osgitops"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "The job osgitops" }} cannot be scraped, so nothing may be keeping its project in order.'

      # The average also catches daemons that are elected again and again, and resign at once.
      - alert: OsgitopsNoLeader
        expr: sum by (job, owner) (avg_over_time(osgitops_leader[2m])) < 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'No daemon of the owner {{ $labels.owner }} leads, so nothing is keeping its project in order.'

      # Failed resources also keep a pass from succeeding, but have an alert of their own.
      - alert: OsgitopsNoSuccessfulPass
        expr: |
          time() - osgitops_last_success_timestamp_seconds > 15 * 60
          unless on (job, instance) (osgitops_resources{state="failed"} > 0 and on (job, instance) osgitops_errors == 0)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has not finished a pass over the whole cloud for a long time.'

      # Held steps have an alert of their own and a closed window is meant, but neither excuses an error.
      - alert: OsgitopsRevisionNotApplied
        expr: |
          osgitops_source_reachable == 0
          or (osgitops_revision_applied == 0 unless ((osgitops_held_steps > 0 or osgitops_window_open == 0) and osgitops_errors == 0))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot fetch or cannot apply the newest revision.'

      - alert: OsgitopsResourcesFailed
        expr: osgitops_resources{state="failed"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }}: {{ $value }} of kind {{ $labels.kind }} failed.'

      # A machine may wait for as long as repair.after says, and one that someone has drained is theirs to look after.
      - alert: OsgitopsMachineNotRepaired
        expr: osgitops_unhealthy{reason!~"Waiting|Withdrawn"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }}: {{ $labels.kind }}/{{ $labels.name }} is unhealthy, and is not repaired: {{ $labels.reason }}.'

      - alert: OsgitopsStepsHeld
        expr: osgitops_held_steps > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} waits for a person; steps held: {{ $value }}.'

      - alert: OsgitopsDriftStays
        expr: osgitops_resource_drifted == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }}: {{ $labels.kind }}/{{ $labels.name }} was changed by hand, and still differs from Git.'

      # This counts occasions and not corrections, so that one large change by hand does not fire it.
      - alert: OsgitopsDriftReturns
        expr: changes(osgitops_drift_corrections_total[1h]) - resets(osgitops_drift_corrections_total[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} corrected drift in kind {{ $labels.kind }} {{ $value }} times in an hour.'

      - alert: OsgitopsStatusPushFailing
        expr: osgitops_status_push_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot push its status branch, which is out of date.'

      - alert: OsgitopsSinkFailing
        expr: osgitops_sink_failing{sink!="status-branch"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot send {{ if eq $labels.sink "notify" }}notifications{{ else }}to the {{ $labels.sink }}{{ end }}.'

      - alert: OsgitopsQuotaNearlySpent
        expr: osgitops_quota_usage_ratio >= 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }}: {{ $value | humanizePercentage }} of the quota for {{ $labels.resource }} is used.'

      - alert: OsgitopsExpiresSoon
        expr: osgitops_expiry_timestamp_seconds - time() < 14 * 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }}: {{ $labels.kind }}/{{ $labels.name }} {{ if gt $value 0.0 }}expires in {{ $value | humanizeDuration }}{{ else }}has expired{{ end }}.'
