apiVersion: v2
name: app
version: 1.0.0
description: Has the habits of real charts that make two installations differ.
