apiVersion: v2
name: chronos
description: A GitHub App that debugs red CI, proves its fixes, and knows when to stop
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
