site_name: wsdm-adapt
# The sitemap, and so the blocks' links, take their folder from this address.
site_url: !ENV [DOCS_URL, "http://localhost:8000/"]
site_dir: .manual/site

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features:
    - navigation.sections
extra_css:
  - tables.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Home: index.md
  - Get started:
      - docs-site.md
      - blog.md
      - shop.md
      - recipes.md
      - setup.md
      - demo.md
  - Shape the block:
      - block.md
      - steering.md
      - rendering.md
      - unlisted.md
      - controls.md
      - search.md
  - Describe your site:
      - sitemaps.md
      - pages.md
      - attributes.md
      - importing.md
  - Deploy:
      - privacy.md
      - cdn.md
      - static-sites.md
      - store.md
      - operations.md
  - See whether it helps:
      - console.md
      - evaluating.md
      - experiments.md
  - Choose a policy:
      - blend.md
      - goal.md
      - knn-and-bayes.md
      - site-wide.md
      - asl-tutorial.md
      - asl-speed.md
  - Reference:
      - configuration.md
      - commands.md
      - responses.md
      - asl-reference.md
      - accuracy.md
      - performance.md
  - Work on the code:
      - architecture.md
      - gallery.md
