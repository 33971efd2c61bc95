"""Finding entries again. `searcher.py` has every question that can be asked.

Three folders do the work: `following/` keeps an index in step with the store, `finding/` asks it for
candidates, and `ranking/` puts those in order. They reach the index through `backend.py`, which `embedded/`
and `cluster/` each implement. The modules beside this one say what is indexed and how text is split.
"""
