apiVersion: 1
providers:
  - name: Tradewind
    type: file
    options:
      path: /etc/tradewind
