"""Sample matching and "sounds like" search. docs/methods/matching.md explains the stages."""
