# For "promtool test rules".
rule_files: [../../../deploy/monitor/alerts.yaml]
tests:
- interval: 1m
  input_series:
  - series: usercluster_cluster_state{cluster="prod", state="Drifted"}
    values: 1x20 stale
  - series: usercluster_drift_since_timestamp_seconds{cluster="prod", kind="Service", object_namespace="shop", name="web", state="Modified", writer="k9s", pod="a"}
    values: 0x9 stale
  - series: usercluster_hand_made_since_timestamp_seconds{cluster="prod", kind="ClusterRoleBinding", name="oncall", writer="kubectl-create", danger="high"}
    values: 0x9
  - series: usercluster_hand_made_since_timestamp_seconds{cluster="prod", kind="ConfigMap", name="notes", writer="kubectl-create", danger="low"}
    values: 0x9
  - series: usercluster_warnings{cluster="prod", id="DangerousEdit"}
    values: 1x9
  - series: usercluster_unchecked_info{cluster="prod", reconciler="helm", what="shop/web", reason="release-not-deployed"}
    values: 1x20
  - series: usercluster_omitted_series{cluster="prod", metric="usercluster_drift_since_timestamp_seconds"}
    values: 7x9
  promql_expr_test:
  - eval_time: 0m
    expr: count by (alertname) (ALERTS{alertstate="firing"})
    exp_samples:
    - {labels: '{alertname="UserclusterDangerousHandMadeObject"}', value: 1}
    - {labels: '{alertname="UserclusterDangerousEdit"}', value: 1}
  - eval_time: 16m
    expr: count by (alertname) (ALERTS{alertstate="firing"})
    exp_samples:
    - {labels: '{alertname="UserclusterUnchecked"}', value: 1}
  - eval_time: 35m
    expr: count by (alertname) (ALERTS{alertstate="firing"})
    exp_samples:
    - {labels: '{alertname="UserclusterMonitorFaulty"}', value: 1}
  alert_rule_test:
  - eval_time: 5m
    alertname: UserclusterDrift
    exp_alerts:
    - exp_labels: {severity: warning, cluster: prod, kind: Service, object_namespace: shop, name: web, state: Modified, writer: k9s}
      exp_annotations:
        summary: Service shop/web is Modified
        description: Since 1970-01-01 00:00:00 +0000 UTC, written by k9s. "kubectl usercluster diff" shows the fields.
  - eval_time: 5m
    alertname: UserclusterFindingsOmitted
    exp_alerts:
    - exp_labels: {severity: warning, cluster: prod, metric: usercluster_drift_since_timestamp_seconds}
      exp_annotations:
        summary: 7 more drifted objects have no alert of their own
        description: '"kubectl usercluster diff" lists them all.'
- interval: 1m
  input_series:
  - series: usercluster_pass_start_timestamp_seconds{cluster="stuck"}
    values: 0x20
  - series: usercluster_pass_start_timestamp_seconds{cluster="busy"}
    values: 0+60x20
  alert_rule_test:
  - eval_time: 15m
    alertname: UserclusterPassStuck
  - eval_time: 16m
    alertname: UserclusterPassStuck
    exp_alerts:
    - exp_labels: {severity: warning, cluster: stuck}
      exp_annotations:
        summary: The check of stuck has not ended for 15 minutes
        description: New drift goes unseen meanwhile. Restart the monitor, and report it as a bug.
