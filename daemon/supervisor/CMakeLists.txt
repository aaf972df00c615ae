target_sources(gpud PRIVATE
  admission.c backoff.c calls.c child.c compiles.c contexts.c control.c devices.c fates.c listener.c residents.c
  rota.c settings.c shares.c supervisor.c users.c visitor.c)
