"""The former home of `searches`."""

from brain_server.store.searches import RememberedSearch

UsefulSearch = RememberedSearch
