# Runs one sweep on Kubernetes, with the KubeRay operator installed:
#   kubectl apply -f deploy/rayjob.yaml
# It needs an image with weakgraph and ray[default] installed, and a volume claim named `weakgraph`
# that holds sweep.yaml. Only the head mounts the volume. A job that is run again resumes the sweep.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: weakgraph
spec:
  entrypoint: weakgraph run /sweeps/sweep.yaml --out /sweeps/results --address auto
  shutdownAfterJobFinishes: true
  backoffLimit: 2
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        # The head runs the driver, and no trials.
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: head
              image: &image YOUR-REGISTRY/weakgraph:0.4.0
              env:
                - {name: WEAKGRAPH_CACHE, value: /sweeps/cache}
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
                - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/"}
              resources:
                limits: {cpu: 2, memory: 8Gi}
              volumeMounts:
                - {name: sweeps, mountPath: /sweeps}
          volumes:
            - name: sweeps
              persistentVolumeClaim: {claimName: weakgraph}
    workerGroupSpecs:
      - groupName: trials
        replicas: 4
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: 16, memory: 32Gi}
