apiVersion: v2
name: web
version: 2.4.0
