apiVersion: v2
name: aaa-eval
description: Scores AI agents from their OpenTelemetry, on a Kafka that you run.
type: application
version: 0.1.0
appVersion: 0.1.0
