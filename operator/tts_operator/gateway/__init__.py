"""One URL for several models, which gives no pod more streams than it can make in real time.

    caller -> server: authenticate, find the model -> attempts: admit, pick a pod, retry -> relay and listen -> engine

The choices do no I/O: `scheduler` admits and picks, `retries` retries and ejects, and `audio` judges what is relayed.
`directory` knows the pods, from `config` or `discovery`. `admission` and `peers` let replicas share one scheduler.
"""
