# Set the image and the settings here, make the secret that docs/deploy.md describes, then:
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [shared.yaml, workers.yaml, learner.yaml]
images:
  - name: tradewind
    newName: tradewind
    newTag: 0.1.0
configMapGenerator:
  - name: tradewind
    literals:
      - TRADEWIND_KAFKA=kafka:9093
      - TRADEWIND_KAFKA_USERNAME=tradewind
      - TRADEWIND_KAFKA_PASSWORD_FILE=/secrets/kafka-password
      - TRADEWIND_KAFKA_CA_FILE=/secrets/kafka-ca.pem
