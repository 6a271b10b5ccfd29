"""volmill's own Prefect servers: the lasting one of `serve`, and a run's temporary one.

`process` and `state` are the command's side, and import no Prefect. `lasting` and `temporary` are
programs that run in the server's process. Only this package uses Prefect's internals.
"""
