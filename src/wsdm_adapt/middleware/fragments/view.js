// wsdm-adapt: reports this page's view, and swaps in the visitor's own links.
(async () => {
  const endpoint = new URL("view", document.currentScript.src);
  if (document.prerendering) {
    await new Promise((shown) => document.addEventListener("prerenderingchange", shown));
  }
  if (top !== self) return;
  const slots = document.getElementsByClassName("wsdm-adapt-slot");
  // During a transition the old page's slot may still be there, before the new one.
  const newestSlot = () => slots[slots.length - 1];
  if (!window.wsdmAdaptPage) {
    // Some routers bring in the next page without running its scripts.
    let known = newestSlot();
    new MutationObserver(() => {
      // The address may change only after the content.
      if (newestSlot() !== known && (known = newestSlot())) setTimeout(report);
    }).observe(document.documentElement, { childList: true, subtree: true });
  }
  report();

  async function report() {
    const page = location.pathname + location.search;
    const before = window.wsdmAdaptPage;
    if (before === page) return;
    window.wsdmAdaptPage = page;
    // A router leaves document.referrer as it was.
    const from = before ? location.origin + before : document.referrer;
    const slot = newestSlot();

    const reply = await fetch(endpoint, {
      method: "POST",
      headers: { "WSDM-Adapt-Page": page },
      referrer: from.startsWith(location.origin + "/") ? from : "",
      referrerPolicy: "same-origin",
      keepalive: true,
    }).catch(() => null);
    if (!slot) return;
    const html = reply?.ok && !reply.redirected ? await reply.text() : null;
    if (html !== null && slot.isConnected) swap(slot, html);
    slot.dataset.settled = "";
  }

  // Nothing is painted while this runs, so it can try a layout and take it back.
  function swap(slot, html) {
    if (slot.matches(":focus-within")) return;
    const old = [...slot.childNodes];
    const oldStyle = slot.style.cssText;
    const { width, height } = slot.getBoundingClientRect();
    const displacement = watchNeighbours(slot);
    const forPrint = slot.querySelector("link[media=print]");
    slot.innerHTML = html;
    if (forPrint) slot.append(forPrint.cloneNode());
    // A <base> may name another host.
    for (const link of slot.querySelectorAll("a[href^='/']")) {
      if (link.origin !== location.origin) link.href = location.origin + link.getAttribute("href");
    }
    if (displacement() === null) return;

    // Keep the old room, with any margin that reached out of it, and drop links that do not fit.
    const box = { boxSizing: "border-box", width: width + "px", height: height + "px" };
    Object.assign(slot.style, box);
    for (let tries = 2, room = height; tries--; ) {
      slot.style.height = (room -= displacement()) + "px";
    }
    const links = [...slot.querySelectorAll("a")];
    const overflows = () => slot.scrollHeight > slot.clientHeight + 1;
    while (overflows() && links.length > 1) {
      const link = links.pop();
      const item = link.closest("li");
      (slot.contains(item) ? item : link).remove();
    }
    if (!overflows() && displacement() === null) {
      const windowWidth = innerWidth;
      const release = () => innerWidth !== windowWidth && (slot.style.cssText = oldStyle);
      return addEventListener("resize", release);
    }
    slot.style.cssText = oldStyle;
    slot.replaceChildren(...old);
    displacement();
    if (html) console.warn("wsdm-adapt: no room for the links. Give .wsdm-adapt-slot a min-height.");
    else slot.style.visibility = "hidden";
  }

  // Gives a function: how far down the first thing in sight has moved, or null if nothing has.
  // It first takes back any scrolling, which a shorter page forces on a reader at its end.
  function watchNeighbours(slot) {
    const range = new Range();
    const place = (node) => (range.selectNode(node), range.getBoundingClientRect());
    const inSight = (box) => box.width && box.height && box.bottom > 0 && box.top < innerHeight;
    const places = [];
    for (let inner = slot; inner !== document.body; inner = inner.parentNode) {
      for (const node of inner.parentNode.childNodes) {
        const box = place(node);
        if (box.width && box.height) places.push([node, box]);
      }
    }
    const scrolled = scrollY;
    return () => {
      if (scrollY !== scrolled) scrollTo({ top: scrolled, behavior: "instant" });
      if (scrolled - scrollY >= 1) return scrollY - scrolled;
      for (const [node, was] of places) {
        const now = place(node);
        const hasMoved = Math.abs(now.top - was.top) + Math.abs(now.left - was.left) >= 1;
        if (hasMoved && (inSight(was) || inSight(now))) return now.top - was.top;
      }
      return null;
    };
  }
})();
