# Kept by the sprint's planning — do not reorder.
project: Library

development_status:
  epic-1: in-progress
  1-1-sign-up: done
  1-2-log-in: "drafted" # renamed since
  1-10-café-pass: backlog
  epic-1-retrospective: optional

  epic-2: backlog
  2-1-borrow-a-book: backlog
  2-6a-return-a-book: backlog
  notes: { owner: writer }

action_items: []
