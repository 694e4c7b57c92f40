// Returns where everything visible on the page is, and how the block is set. Boxes are in CSS
// pixels from the document's top left corner. judge.py draws the conclusions.
async ({text, eitherSide, blockSelector}) => {
  const DRAWN = "img, svg, video, canvas, iframe, input, select, textarea, button, hr";
  const ENCLOSURES = "ul, ol, dl, table, form, details, [role=tabpanel]";

  await document.fonts.ready;
  scrollTo({top: 0, left: 0, behavior: "instant"});
  await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
  for (const animation of document.getAnimations()) {
    if (animation.effect.getComputedTiming().endTime < Infinity) animation.finish();
  }

  const ancestors = element => element ? [element, ...ancestors(element.parentElement)] : [];
  const fontSize = element => parseFloat(getComputedStyle(element).fontSize);

  // Returns the part of a box that its ancestors do not cut off, or null if that is nothing.
  // What can be scrolled to vertically is not cut off.
  function visiblePart({left, right, top, bottom}, element) {
    if (!element.checkVisibility({opacityProperty: true, visibilityProperty: true})) return null;
    for (const ancestor of ancestors(element).slice(0, -2)) {
      const style = getComputedStyle(ancestor), edge = ancestor.getBoundingClientRect();
      if (style.overflowX !== "visible") {
        [left, right] = [Math.max(left, edge.left), Math.min(right, edge.right)];
      }
      if (["hidden", "clip"].includes(style.overflowY)) {
        [top, bottom] = [Math.max(top, edge.top), Math.min(bottom, edge.bottom)];
      }
      if (style.position === "fixed") break;
    }
    const isThere = right - left > 1 && bottom - top > 1 && right > 0 && bottom > 0;
    return isThere ? {left, right, top, bottom} : null;
  }

  // Yields each visible run of text, picture and control, in the document's order.
  function* visibleItems() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_ALL);
    for (let node; (node = walker.nextNode()); ) {
      if (node instanceof Text && node.data.trim()) {
        const range = new Range(), element = node.parentElement;
        range.selectNode(node);
        const box = visiblePart(range.getBoundingClientRect(), element);
        if (box) yield {element, box, isText: true, name: node.data.trim().slice(0, 30)};
      } else if (node instanceof Element && node.matches(DRAWN)) {
        const box = visiblePart(node.getBoundingClientRect(), node);
        if (box) yield {element: node, box, isText: false, name: `<${node.localName}>`};
      }
    }
  }

  function contentBox(element) {
    const style = getComputedStyle(element), box = element.getBoundingClientRect();
    const inset = side =>
      parseFloat(style[`padding${side}`]) + parseFloat(style[`border${side}Width`]);
    const {top, bottom} = box;
    return {left: box.left + inset("Left"), right: box.right - inset("Right"), top, bottom};
  }

  // Returns WCAG's contrast ratio. A canvas blends the colours, whatever their notation.
  function contrast(element) {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    function luminanceAfter(colours) {
      for (const colour of colours) {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
      }
      const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
        .map(value => value / 255)
        .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    }
    const layers = ancestors(element).reverse().map(each => getComputedStyle(each).backgroundColor);
    const behind = luminanceAfter(["white", ...layers]);
    const letters = luminanceAfter([getComputedStyle(element).color]);
    return Math.max(behind / letters, letters / behind);
  }

  function isClickable(link) {
    link.scrollIntoView({block: "center", behavior: "instant"});
    const lines = [...link.getClientRects()];
    return lines.length > 0 && lines.every(({x, y, width, height}) =>
      link.contains(document.elementFromPoint(x + width / 2, y + height / 2)));
  }

  function role(element) {
    if (eitherSide && element.closest(eitherSide)) return "either side";
    if (element.closest(text)) return "text";
    const floats = ancestors(element).some(each => getComputedStyle(each).position === "fixed");
    return floats ? "fixed" : "other";
  }

  const all = [...visibleItems()];
  const own = all.filter(({element}) => !element.closest(blockSelector));
  const column = [...document.querySelectorAll(text)].at(-1);
  // An empty link shows what size and colour the theme gives to links in its text.
  const link = column?.appendChild(Object.assign(document.createElement("a"), {href: "/"}));
  const page = {
    width: document.documentElement.scrollWidth,
    column: column ? contentBox(column) : null,
    font_size: link ? fontSize(link) : 0,
    link_contrast: link ? contrast(link) : null,
    items: own.map(({element, box, name}) =>
      ({name, box, role: role(element), weight: getComputedStyle(element).fontWeight})),
  };
  link?.remove();
  const blocks = [...document.querySelectorAll(blockSelector)].map(block => ({
    block,
    box: contentBox(block),
    inside: block.parentElement.closest(ENCLOSURES)?.localName ?? null,
    lines: all
      .filter(({element, isText}) => isText && block.contains(element))
      .map(({element, box}) => ({
        box,
        is_link: element.closest("a") !== null,
        font_size: fontSize(element),
        contrast: contrast(element),
      })),
  }));
  // This scrolls, and so comes after every box has been read.
  page.blocks = blocks.map(({block, ...facts}) => ({
    ...facts,
    clickable: [...block.querySelectorAll("a[href]")].map(isClickable),
  }));
  return page;
}
