# Keeps a documentation site in the knowledge base. Each night it saves what changed and removes what is gone.
#
#   sluiceway pipelines apply examples/docs-site.yaml
#   sluiceway runs submit "Product docs" --wait
name: Product docs
connector:
  name: Docs site
  type: WEB
  config:
    urls:
      - https://docs.example.com/
    exclude:
      - /changelog/*
saveToKb: true
folder: Docs
schedule:
  cron: 0 3 * * *
  timezone: Europe/Paris
flow:
  Start:
    next: Skip stubs
  Skip stubs:
    type: Filter
    params:
      field: wordCount
      operator: greaterThan
      value: 20
    next: Sort
  Sort:
    type: Router
    params:
      field: key
      keywords: [/api/, /]
    next:
      /api/: File as reference
      /: End
  File as reference:
    type: Label
    params:
      tags: [api]
      folder: Docs/Reference
    next: End
