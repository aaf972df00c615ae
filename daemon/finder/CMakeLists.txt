target_sources(gpud PRIVATE finder.c finders.c finds.c trials.c)
