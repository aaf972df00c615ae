target_sources(gpud_client PRIVATE descriptor.c find.c plan.c tensor.c window.c)
