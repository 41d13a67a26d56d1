# Set the images and the settings, then see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tcpn
resources: [namespace.yaml, ray.yaml, triton.yaml, prefect.yaml, schedule.yaml]
images:
  - { name: tcpn, newName: registry.example.com/tcpn, newTag: 0.1.0 }
  - { name: tcpn-triton, newName: registry.example.com/tcpn-triton, newTag: 0.1.0 }
configMapGenerator:
  - name: settings
    literals:
      - SOURCE=s3://YOUR-BUCKET/inbox
      - DEST=s3://YOUR-BUCKET/results
      - CRON=0 * * * *
      - MODEL=
      - RETRAIN_CRON= # Needs a registry as MODEL.
      - LABELS=
