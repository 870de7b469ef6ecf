apiVersion: v2
name: wheeltapper
description: Workers and the console of wheeltapper, on a Kafka cluster that you already have.
type: application
version: 0.1.0
appVersion: 0.1.0
