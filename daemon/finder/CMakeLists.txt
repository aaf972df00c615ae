target_sources(gpud PRIVATE finder.c finders.c finds.c race.c trials.c)
