# Three loaders as one run. Set the image and --nodes, then: kubectl create -f deploy/job.yaml
# The Job's name is the run's id, so give each run a new one: lwt-stress merge --run-id lwt-stress-1 --nodes ... --out DIR
apiVersion: batch/v1
kind: Job
metadata:
  name: lwt-stress-1
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A loader cannot join a run that has begun, and one that ends with a verdict must not stop the others' uploads.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      containers:
        - name: loader
          image: lwt-stress:0.1.0
          args: [run, accounts, --nodes, cassandra.staging.svc, --rate, "3000", --duration, 5m, --out, /results/run, --upload]
          env:
            # The same as `completions`.
            - name: LWT_STRESS_SHARDS
              value: "3"
            - name: LWT_STRESS_RUN_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
            - name: LWT_STRESS_PASSWORD
              valueFrom:
                secretKeyRef: {name: lwt-stress, key: password, optional: true}
          # No CPU limit: throttling would make the loader late.
          resources:
            requests: {cpu: "2", memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          emptyDir: {}
