// first
---
