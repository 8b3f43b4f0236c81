site_name: cwboost
theme:
  name: material
  features: [navigation.sections, content.code.copy]
markdown_extensions: [pymdownx.superfences, pymdownx.highlight, tables]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Overview: index.md
  - Tutorial:
      - installing.md
      - first-model.md
      - tutorial.md
  - How to:
      - how-to/claim-frequency.md
      - how-to/treatment-effect.md
      - how-to/gene-selection.md
      - how-to/hourly-demand.md
      - explaining.md
      - inference.md
      - resampling.md
      - distributions.md
      - multi-target.md
      - dask.md
      - exporting.md
      - extending.md
      - migrating.md
  - Explanation:
      - choosing.md
      - method.md
      - benchmarks.md
      - architecture.md
  - Reference:
      - reference.md
      - estimators.md
      - learners.md
      - losses.md
      - inputs.md
      - file-format.md
      - limits.md
