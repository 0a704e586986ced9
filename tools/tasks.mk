# Targets for working on sbxsh, as opposed to building it.
