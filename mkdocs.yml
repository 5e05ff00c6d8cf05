site_name: jaxspin
site_description: Anneal thousands of replicas of a spin network at once, and measure how often they fail
strict: true
exclude_docs: |
  site_hooks.py
  __pycache__/
hooks: [docs/site_hooks.py]
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2

markdown_extensions:
  - tables
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 2
            show_root_heading: true
            show_source: false
            members_order: source
            merge_init_into_class: true
            inherited_members: true
            filters: ["!^_"]
            docstring_options: { returns_multiple_items: false, warn_missing_types: false, warn_unknown_params: false }

nav:
  - index.md
  - Start:
      - tutorial.md
      - choosing.md
      - migrating.md
  - Optimise:
      - problems.md
      - annealing.md
      - results.md
      - solve.md
      - constraints.md
  - Study:
      - statistics.md
      - sweeps.md
      - instances.md
      - sampling.md
      - thermodynamics.md
      - experiments.md
  - Hopfield networks:
      - memory.md
      - tsp.md
  - Run:
      - command-line.md
      - formats.md
      - gpu.md
      - functional.md
  - Reference:
      - api.md
      - glossary.md
      - benchmarks.md
      - feature-times.md
      - changelog.md
  - Develop:
      - architecture.md
      - contributing.md
