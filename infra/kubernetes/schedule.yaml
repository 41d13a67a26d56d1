apiVersion: apps/v1
kind: Deployment
metadata:
  name: schedule
spec:
  strategy: { type: Recreate } # A pod that stops pauses the schedule, so it must go before the next one starts.
  progressDeadlineSeconds: 3600
  selector:
    matchLabels: { app: schedule }
  template:
    metadata:
      labels: { app: schedule }
    spec:
      serviceAccountName: tcpn
      enableServiceLinks: false # They would set PREFECT_* variables.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes: [{ name: tls, secret: { secretName: triton } }]
      initContainers:
        - name: triton-check
          image: tcpn
          args: [sh, -c, 'exec tcpn triton check grpcs://triton:8001 --wait 1800 ${MODEL:+"--model=$MODEL"}']
          securityContext: &container
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          envFrom:
            - configMapRef: { name: settings }
            - secretRef: { name: aws, optional: true }
          env:
            - { name: TCPN_TRITON_CA, value: /tls/tls.crt }
            - { name: TCPN_TRITON_CERT, value: /tls/tls.crt }
            - { name: TCPN_TRITON_CERT_KEY, value: /tls/tls.key }
          volumeMounts: [{ name: tls, mountPath: /tls, readOnly: true }]
      containers:
        - name: schedule
          image: tcpn
          args:
            - sh
            - -c
            - >-
              exec tcpn schedule "$SOURCE" --out "$DEST" --cron "$CRON"
              --address http://tcpn-head-svc:8265 --triton grpcs://triton:8001 ${MODEL:+"--model=$MODEL"}
              ${RETRAIN_CRON:+"--retrain-cron=$RETRAIN_CRON"} ${LABELS:+"--labels=$LABELS"}
          securityContext: *container
          envFrom:
            - configMapRef: { name: settings }
          env:
            - { name: PREFECT_API_URL, value: "http://prefect:4200/api" }
            - name: PREFECT_API_AUTH_STRING
              valueFrom:
                secretKeyRef: { name: tcpn, key: prefect_login }
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: { name: tcpn, key: auth_token }
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 2Gi }
