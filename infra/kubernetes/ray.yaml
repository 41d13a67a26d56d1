apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: tcpn
spec:
  rayVersion: 2.61.0
  authOptions: { mode: token, secretName: tcpn }
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
    securityContext: &container
      allowPrivilegeEscalation: false
      capabilities: { drop: [ALL] }
  headGroupSpec:
    # The head offers no core: it runs each job's driver, which outlives the workers.
    rayStartParams: { num-cpus: "0" }
    template:
      spec:
        serviceAccountName: tcpn
        securityContext: &pod
          runAsNonRoot: true
          runAsUser: 10001
          seccompProfile: { type: RuntimeDefault }
        volumes: &volumes [{ name: tls, secret: { secretName: triton } }]
        containers:
          - name: ray-head
            image: tcpn
            securityContext: *container
            envFrom: &aws
              - secretRef: { name: aws, optional: true }
            env: &tls
              - { name: TCPN_TRITON_CA, value: /tls/tls.crt }
              - { name: TCPN_TRITON_CERT, value: /tls/tls.crt }
              - { name: TCPN_TRITON_CERT_KEY, value: /tls/tls.key }
            volumeMounts: &mounts [{ name: tls, mountPath: /tls, readOnly: true }]
            resources:
              requests: { cpu: "2", memory: 8Gi }
              limits: { cpu: "2", memory: 8Gi }
  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 25
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: tcpn
          securityContext: *pod
          volumes: *volumes
          containers:
            - name: ray-worker
              image: tcpn
              securityContext: *container
              envFrom: *aws
              env: *tls
              volumeMounts: *mounts
              resources:
                requests: { cpu: "4", memory: 8Gi }
                limits: { cpu: "4", memory: 8Gi }
