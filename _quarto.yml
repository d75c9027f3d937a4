project:
  type: website

format:
  html:
    toc: true
    html-math-method: mathml
    keep-md: true
    css: styles.css
    code-overflow: wrap
    lightbox: true  # a tap enlarges a figure
    grid: {body-width: 1000px}
  commonmark: default

website:
  page-navigation: true
  sidebar:
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - guide.ipynb
      - workflows.ipynb
      - inference.ipynb
      - toolkit.ipynb
      - scale.ipynb
      - shrinkage.ipynb
      - migrating.ipynb
      - section: Case studies
        contents: 8_studies/*.ipynb
      - section: API reference
        href: 99_api.ipynb
        contents: 9_reference/*.ipynb
      - formats.ipynb
      - benchmarks.ipynb
      - paper.ipynb
      - section: The book
        contents: 1_game/*.ipynb
      - section: The code
        contents:
          - section: Base
            contents: 0_base/*.ipynb
          - section: Solver
            contents: 2_solver/*.ipynb
          - section: Tables
            contents: 3_tables/*.ipynb
          - section: Outliers
            contents: 4_outliers/*.ipynb
          - section: Fitting
            contents: 5_fitting/*.ipynb
          - section: Estimators
            contents: 6_estimator/*.ipynb
          - section: Files and views
            contents: 7_people/*.ipynb
      - contributing.ipynb

metadata-files: [nbdev.yml]
