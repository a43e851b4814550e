# Run with: promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a daemon that stays down fires, and a restart does not
    interval: 1m
    input_series:
      - {series: 'up{job="osgitops", instance="prod"}', values: 1 0x9 1x5}
      - {series: 'up{job="osgitops", instance="restarted"}', values: 1 0 0 1x12}
      - {series: 'up{job="node", instance="host"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 5m, alertname: OsgitopsDown, exp_alerts: []}
      - eval_time: 6m
        alertname: OsgitopsDown
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, severity: critical}
            exp_annotations: {summary: 'prod cannot be scraped, so nothing may be keeping its project in order.'}
      - {eval_time: 11m, alertname: OsgitopsDown, exp_alerts: []}

  - name: an owner with no leader fires, and one with a standby or after a takeover does not
    interval: 1m
    input_series:
      - {series: 'osgitops_leader{job="osgitops", instance="a", owner="prod"}', values: 1 0x9 1x9}
      - {series: 'osgitops_leader{job="osgitops", instance="b", owner="prod"}', values: 0x20}
      - {series: 'osgitops_leader{job="osgitops", instance="c", owner="steady"}', values: 1x20}
      - {series: 'osgitops_leader{job="osgitops", instance="d", owner="steady"}', values: 0x20}
      - {series: 'osgitops_leader{job="osgitops", instance="e", owner="taken-over"}', values: 1x3 stale}
      - {series: 'osgitops_leader{job="osgitops", instance="f", owner="taken-over"}', values: 0x4 1x15}
    alert_rule_test:
      - {eval_time: 3m, alertname: OsgitopsNoLeader, exp_alerts: []}
      - eval_time: 7m
        alertname: OsgitopsNoLeader
        exp_alerts:
          - exp_labels: {job: osgitops, owner: prod, severity: critical}
            exp_annotations: {summary: 'No daemon of the owner prod leads, so nothing is keeping its project in order.'}
      - {eval_time: 13m, alertname: OsgitopsNoLeader, exp_alerts: []}

  - name: a healthy standby, with all the gauges that it has, fires nothing
    interval: 1m
    input_series:
      - {series: 'up{job="osgitops", instance="standby"}', values: 1x60}
      - {series: 'osgitops_leader{job="osgitops", instance="standby", owner="prod"}', values: 0x60}
      - {series: 'osgitops_standby{job="osgitops", instance="standby"}', values: 0x60}
      - {series: 'osgitops_window_open{job="osgitops", instance="standby"}', values: 1x60}
      - {series: 'osgitops_source_reachable{job="osgitops", instance="standby"}', values: 1x60}
      - {series: 'osgitops_status_push_failing{job="osgitops", instance="standby"}', values: 0x60}
      - {series: 'osgitops_leader{job="osgitops", instance="leader", owner="prod"}', values: 1x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}

  - name: a job with no target fires
    interval: 1m
    input_series:
      - {series: 'up{job="node", instance="host"}', values: 1x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: OsgitopsDown
        exp_alerts:
          - exp_labels: {job: osgitops, severity: critical}
            exp_annotations: {summary: 'The job osgitops cannot be scraped, so nothing may be keeping its project in order.'}

  - name: passes that stop succeeding fire, unless failed resources alone are the cause
    interval: 1m
    input_series:
      - {series: 'osgitops_last_success_timestamp_seconds{job="osgitops", instance="healthy"}', values: 0+60x40}
      - {series: 'osgitops_last_success_timestamp_seconds{job="osgitops", instance="stopped"}', values: 0x34 2100+60x5}
      - {series: 'osgitops_last_success_timestamp_seconds{job="osgitops", instance="failed"}', values: 0x40}
      - {series: 'osgitops_resources{job="osgitops", instance="failed", kind="Server", state="failed"}', values: 1x40}
      - {series: 'osgitops_errors{job="osgitops", instance="failed"}', values: 0x40}
      - {series: 'osgitops_last_success_timestamp_seconds{job="osgitops", instance="cut-off"}', values: 0x34 2100+60x5}
      - {series: 'osgitops_resources{job="osgitops", instance="cut-off", kind="Server", state="failed"}', values: 1x40}
      - {series: 'osgitops_errors{job="osgitops", instance="cut-off"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 30m, alertname: OsgitopsNoSuccessfulPass, exp_alerts: []}
      - eval_time: 31m
        alertname: OsgitopsNoSuccessfulPass
        exp_alerts:
          - exp_labels: {job: osgitops, instance: stopped, severity: critical}
            exp_annotations: {summary: 'stopped has not finished a pass over the whole cloud for a long time.'}
          - exp_labels: {job: osgitops, instance: cut-off, severity: critical}
            exp_annotations: {summary: 'cut-off has not finished a pass over the whole cloud for a long time.'}
      - {eval_time: 36m, alertname: OsgitopsNoSuccessfulPass, exp_alerts: []}

  - name: a revision that is stuck, refused or out of reach fires, and one that only waits for a person or a window does not
    interval: 1m
    input_series:
      - {series: 'osgitops_revision_applied{job="osgitops", instance="stuck"}', values: 0x34 1x5}
      - {series: 'osgitops_held_steps{job="osgitops", instance="stuck"}', values: 0x40}
      - {series: 'osgitops_window_open{job="osgitops", instance="stuck"}', values: 1x40}
      - {series: 'osgitops_errors{job="osgitops", instance="stuck"}', values: 0x40}
      - {series: 'osgitops_revision_applied{job="osgitops", instance="held"}', values: 0x40}
      - {series: 'osgitops_held_steps{job="osgitops", instance="held"}', values: 1x40}
      - {series: 'osgitops_window_open{job="osgitops", instance="held"}', values: 1x40}
      - {series: 'osgitops_errors{job="osgitops", instance="held"}', values: 0x40}
      - {series: 'osgitops_revision_applied{job="osgitops", instance="closed"}', values: 0x40}
      - {series: 'osgitops_held_steps{job="osgitops", instance="closed"}', values: 0x40}
      - {series: 'osgitops_window_open{job="osgitops", instance="closed"}', values: 0x40}
      - {series: 'osgitops_errors{job="osgitops", instance="closed"}', values: 0x40}
      - {series: 'osgitops_revision_applied{job="osgitops", instance="refused"}', values: 0x34 1x5}
      - {series: 'osgitops_held_steps{job="osgitops", instance="refused"}', values: 1x40}
      - {series: 'osgitops_window_open{job="osgitops", instance="refused"}', values: 0x40}
      - {series: 'osgitops_errors{job="osgitops", instance="refused"}', values: 1x34 0x5}
      - {series: 'osgitops_revision_applied{job="osgitops", instance="cut-off"}', values: 1x40}
      - {series: 'osgitops_source_reachable{job="osgitops", instance="cut-off"}', values: 0x34 1x5}
    alert_rule_test:
      - {eval_time: 29m, alertname: OsgitopsRevisionNotApplied, exp_alerts: []}
      - eval_time: 30m
        alertname: OsgitopsRevisionNotApplied
        exp_alerts:
          - exp_labels: {job: osgitops, instance: stuck, severity: warning}
            exp_annotations: {summary: 'stuck cannot fetch or cannot apply the newest revision.'}
          - exp_labels: {job: osgitops, instance: refused, severity: warning}
            exp_annotations: {summary: 'refused cannot fetch or cannot apply the newest revision.'}
          - exp_labels: {job: osgitops, instance: cut-off, severity: warning}
            exp_annotations: {summary: 'cut-off cannot fetch or cannot apply the newest revision.'}
      - {eval_time: 36m, alertname: OsgitopsRevisionNotApplied, exp_alerts: []}

  - name: failed resources fire for their kind
    interval: 1m
    input_series:
      - {series: 'osgitops_resources{job="osgitops", instance="prod", kind="Server", state="failed"}', values: 2x12 0x3}
      - {series: 'osgitops_resources{job="osgitops", instance="prod", kind="Port", state="failed"}', values: 0x16}
      - {series: 'osgitops_resources{job="osgitops", instance="prod", kind="Port", state="waiting"}', values: 3x16}
    alert_rule_test:
      - {eval_time: 9m, alertname: OsgitopsResourcesFailed, exp_alerts: []}
      - eval_time: 10m
        alertname: OsgitopsResourcesFailed
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, kind: Server, state: failed, severity: warning}
            exp_annotations: {summary: 'prod: 2 of kind Server failed.'}
      - {eval_time: 13m, alertname: OsgitopsResourcesFailed, exp_alerts: []}

  - name: held steps fire until they are approved
    interval: 1m
    input_series:
      - {series: 'osgitops_held_steps{job="osgitops", instance="prod"}', values: 3x20 0x3}
    alert_rule_test:
      - {eval_time: 14m, alertname: OsgitopsStepsHeld, exp_alerts: []}
      - eval_time: 15m
        alertname: OsgitopsStepsHeld
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, severity: warning}
            exp_annotations: {summary: 'prod waits for a person; steps held: 3.'}
      - {eval_time: 21m, alertname: OsgitopsStepsHeld, exp_alerts: []}

  - name: drift that stays fires, and drift that is corrected does not
    interval: 1m
    input_series:
      - {series: 'osgitops_resource_drifted{job="osgitops", instance="prod", kind="SecurityGroup", name="web"}', values: 1x20 0x3}
      - {series: 'osgitops_resource_drifted{job="osgitops", instance="prod", kind="Port", name="web"}', values: 0 1 0x22}
    alert_rule_test:
      - {eval_time: 14m, alertname: OsgitopsDriftStays, exp_alerts: []}
      - eval_time: 15m
        alertname: OsgitopsDriftStays
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, kind: SecurityGroup, name: web, severity: warning}
            exp_annotations: {summary: 'prod: SecurityGroup/web was changed by hand, and still differs from Git.'}
      - {eval_time: 21m, alertname: OsgitopsDriftStays, exp_alerts: []}

  - name: three corrections in an hour fire, and one large one or a restart does not
    interval: 1m
    input_series:
      - {series: 'osgitops_drift_corrections_total{job="osgitops", instance="prod", kind="SecurityGroup"}', values: 0x9 1x9 2x9 3x60}
      - {series: 'osgitops_drift_corrections_total{job="osgitops", instance="prod", kind="Port"}', values: 0x9 40x80}
      - {series: 'osgitops_drift_corrections_total{job="osgitops", instance="restarted", kind="Port"}', values: 0x9 1x9 0x9 1x60}
    alert_rule_test:
      - {eval_time: 29m, alertname: OsgitopsDriftReturns, exp_alerts: []}
      - eval_time: 30m
        alertname: OsgitopsDriftReturns
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, kind: SecurityGroup, severity: warning}
            exp_annotations: {summary: 'prod corrected drift in kind SecurityGroup 3 times in an hour.'}
      - {eval_time: 75m, alertname: OsgitopsDriftReturns, exp_alerts: []}

  - name: a status push that goes on failing fires
    interval: 1m
    input_series:
      - {series: 'osgitops_status_push_failing{job="osgitops", instance="prod"}', values: 1x20 0x3}
      - {series: 'osgitops_status_push_failing{job="osgitops", instance="once"}', values: 0 1 0x22}
    alert_rule_test:
      - {eval_time: 14m, alertname: OsgitopsStatusPushFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: OsgitopsStatusPushFailing
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, severity: warning}
            exp_annotations: {summary: 'prod cannot push its status branch, which is out of date.'}
      - {eval_time: 21m, alertname: OsgitopsStatusPushFailing, exp_alerts: []}

  - name: a quota fires from nine tenths
    interval: 1m
    input_series:
      - {series: 'osgitops_quota_usage_ratio{job="osgitops", instance="prod", resource="cores"}', values: 0.9x35 0.5x3}
      - {series: 'osgitops_quota_usage_ratio{job="osgitops", instance="prod", resource="ram"}', values: 0.89x39}
    alert_rule_test:
      - {eval_time: 29m, alertname: OsgitopsQuotaNearlySpent, exp_alerts: []}
      - eval_time: 30m
        alertname: OsgitopsQuotaNearlySpent
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, resource: cores, severity: warning}
            exp_annotations: {summary: 'prod: 90% of the quota for cores is used.'}
      - {eval_time: 36m, alertname: OsgitopsQuotaNearlySpent, exp_alerts: []}

  - name: an expiry fires from two weeks before, until it is renewed
    interval: 1m
    input_series:
      - {series: 'osgitops_expiry_timestamp_seconds{job="osgitops", instance="prod", kind="Certificate", name="shop:tls"}', values: 864900x20 7776000x5}
      - {series: 'osgitops_expiry_timestamp_seconds{job="osgitops", instance="prod", kind="Certificate", name="shop:old"}', values: 60x20 7776000x5}
      - {series: 'osgitops_expiry_timestamp_seconds{job="osgitops", instance="prod", kind="Certificate", name="shop:api"}', values: 1296000x26}
    alert_rule_test:
      - {eval_time: 14m, alertname: OsgitopsExpiresSoon, exp_alerts: []}
      - eval_time: 15m
        alertname: OsgitopsExpiresSoon
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, kind: Certificate, name: 'shop:tls', severity: warning}
            exp_annotations: {summary: 'prod: Certificate/shop:tls expires in 10d 0h 0m 0s.'}
          - exp_labels: {job: osgitops, instance: prod, kind: Certificate, name: 'shop:old', severity: warning}
            exp_annotations: {summary: 'prod: Certificate/shop:old has expired.'}
      - {eval_time: 21m, alertname: OsgitopsExpiresSoon, exp_alerts: []}

  - name: a machine that is not repaired fires, and one that has time to recover, is drained or soon gets its turn does not
    interval: 1m
    input_series:
      - {series: 'osgitops_unhealthy{job="osgitops", instance="prod", kind="Machine", name="web-0", reason="GivenUp"}', values: 1x14 stale}
      - {series: 'osgitops_unhealthy{job="osgitops", instance="prod", kind="Machine", name="web-1", reason="Waiting"}', values: 1x20}
      - {series: 'osgitops_unhealthy{job="osgitops", instance="prod", kind="Machine", name="web-2", reason="Withdrawn"}', values: 1x20}
      - {series: 'osgitops_unhealthy{job="osgitops", instance="prod", kind="Machine", name="web-3", reason="OtherRepair"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: OsgitopsMachineNotRepaired, exp_alerts: []}
      - eval_time: 10m
        alertname: OsgitopsMachineNotRepaired
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, kind: Machine, name: web-0, reason: GivenUp, severity: warning}
            exp_annotations: {summary: 'prod: Machine/web-0 is unhealthy, and is not repaired: GivenUp.'}
      - {eval_time: 16m, alertname: OsgitopsMachineNotRepaired, exp_alerts: []}

  - name: a forge or a destination that stays behind fires, and the status branch has an alert of its own
    interval: 1m
    input_series:
      - {series: 'osgitops_sink_failing{job="osgitops", instance="prod", sink="notify"}', values: 1x20 0x5}
      - {series: 'osgitops_sink_failing{job="osgitops", instance="prod", sink="forge"}', values: 1x20 0x5}
      - {series: 'osgitops_sink_failing{job="osgitops", instance="prod", sink="status-branch"}', values: 1x26}
    alert_rule_test:
      - {eval_time: 14m, alertname: OsgitopsSinkFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: OsgitopsSinkFailing
        exp_alerts:
          - exp_labels: {job: osgitops, instance: prod, sink: notify, severity: warning}
            exp_annotations: {summary: 'prod cannot send notifications.'}
          - exp_labels: {job: osgitops, instance: prod, sink: forge, severity: warning}
            exp_annotations: {summary: 'prod cannot send to the forge.'}
      - {eval_time: 21m, alertname: OsgitopsSinkFailing, exp_alerts: []}
