from wsdm_adapt.http.cookies import TRAIL_LENGTH, CookieSigner, SessionCookie


def trail_after(tags):
    signer, cookie = CookieSigner([b"secret"]), SessionCookie(7, 0, views=0, prefetches=False)
    for tag in tags:
        cookie.add_view(tag, 5)
        cookie = signer.read([signer.write(cookie)], 0, 10)
    return cookie.trail({tag: tag for tag in tags})


def test_a_page_seen_again_moves_to_the_end_and_the_oldest_give_way():
    assert trail_after([1, 2, 3, 1]) == [2, 3, 1]
    assert trail_after(range(100)) == list(range(100 - TRAIL_LENGTH, 100))


def test_a_tag_that_two_others_spell_between_them_leaves_both_whole():
    first, second, between = 0x2211_0000, 0x0000_4433, 0x4433_2211
    assert trail_after([first, second, between, 9, between]) == [first, second, 9, between]
