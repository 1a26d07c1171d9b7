# For jmx_exporter's Java agent, 1.0 or later. Its stock Cassandra example leaves out all of these.
#   -javaagent:jmx_prometheus_javaagent.jar=9404:jmx-exporter.yaml
includeObjectNames:
  - "org.apache.cassandra.metrics:type=ClientRequest,scope=*Write,*"
  - "org.apache.cassandra.metrics:type=ClientRequest,scope=*Read,*"
  - "org.apache.cassandra.metrics:type=Keyspace,name=Cas*,*"
  - "org.apache.cassandra.metrics:type=Batch,*"
  - "org.apache.cassandra.metrics:type=DroppedMessage,scope=*MUTATION_REQ,name=Dropped"
  - "org.apache.cassandra.metrics:type=Storage,name=TotalHints"
  - "org.apache.cassandra.metrics:type=Compaction,name=PendingTasks"
  - "org.apache.cassandra.metrics:type=Table,keyspace=system,scope=paxos,name=PendingCompactions"
  - "org.apache.cassandra.db:type=BatchlogManager"
excludeObjectNames:
  - "org.apache.cassandra.metrics:type=Keyspace,keyspace=system*,*"
rules:
  - pattern: 'type=ClientRequest, scope=(\w+), name=Latency><>Count'
    name: cassandra_client_requests_total
    help: Requests that this node coordinated, failed ones too.
    type: COUNTER
    labels: {scope: $1}
  - pattern: 'type=ClientRequest, scope=(\w+), name=TotalLatency><>Count'
    name: cassandra_client_request_seconds_total
    help: Their time in the coordinator.
    type: COUNTER
    valueFactor: 0.000001
    labels: {scope: $1}
  - pattern: 'type=ClientRequest, scope=(\w+), name=Latency><>99thPercentile'
    name: cassandra_client_request_decayed_p99_seconds
    help: Their 99th percentile, with a half-life of a minute.
    type: GAUGE
    valueFactor: 0.000001
    labels: {scope: $1}
  - pattern: 'type=ClientRequest, scope=(\w+), name=(ContentionHistogram|ConditionNotMet|UnfinishedCommit|Timeouts|UnknownResult|Unavailables|Failures)><>Count'
    name: cassandra_client_request_events_total
    help: Events among them. ContentionHistogram counts the requests that lost a ballot.
    type: COUNTER
    labels: {scope: $1, event: $2}
  - pattern: 'type=Keyspace, keyspace=(\w+), name=Cas(Prepare|Propose|Commit)Latency><>Count'
    name: cassandra_paxos_phases_total
    help: Paxos phases that this node served as a replica.
    type: COUNTER
    labels: {keyspace: $1, phase: $2}
  - pattern: 'type=Keyspace, keyspace=(\w+), name=Cas(Prepare|Propose|Commit)TotalLatency><>Count'
    name: cassandra_paxos_phase_seconds_total
    help: Their local time.
    type: COUNTER
    valueFactor: 0.000001
    labels: {keyspace: $1, phase: $2}
  - pattern: 'type=Batch, name=PartitionsPer(\w+)Batch><>Count'
    name: cassandra_batches_total
    help: Batches without conditions that this node coordinated.
    type: COUNTER
    labels: {kind: $1}
  - pattern: 'type=BatchlogManager><>TotalBatchesReplayed'
    name: cassandra_batchlog_replays_total
    help: Batches replayed from the batch log.
    type: COUNTER
  - pattern: 'type=DroppedMessage, scope=(\w+), name=Dropped><>Count'
    name: cassandra_dropped_messages_total
    help: Mutations that were dropped for their age.
    type: COUNTER
    labels: {verb: $1}
  - pattern: 'type=Storage, name=TotalHints><>Count'
    name: cassandra_hints_total
    help: Hints stored for other nodes.
    type: COUNTER
  - pattern: 'type=Compaction, name=PendingTasks><>Value'
    name: cassandra_pending_compactions
    help: Pending compactions of all tables.
    type: GAUGE
  - pattern: 'type=Table, keyspace=system, scope=paxos, name=PendingCompactions><>Value'
    name: cassandra_pending_paxos_compactions
    help: Pending compactions of system.paxos.
    type: GAUGE
