"""One module per command, each with a `main(args, project)`, imported only when it is called."""
