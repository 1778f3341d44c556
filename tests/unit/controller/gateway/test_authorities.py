from controller.gateway import authorities


def test_an_authority_is_trusted_well_before_it_signs_and_until_it_has_stopped():
    start, stored, first_seen, signers = 2_000_000_000, b"", {}, []
    for now in range(start, start + 300):
        current = authorities.renewed(authorities.decode(stored), now, 80)
        stored = authorities.encode(current)
        for authority in current:
            first_seen.setdefault(authority.certificate, now)
        signer = authorities.signer(current, now)
        signers.append(signer.certificate)
        assert len(current) <= 2
        assert signer.expires_at - now >= 30
        assert signer.certificate == signers[0] or now - first_seen[signer.certificate] >= 10
    assert len(set(signers)) == 8


def test_a_damaged_authority_is_left_out():
    good = authorities.encode(authorities.renewed([], 2_000_000_000, 80))
    assert len(authorities.decode(good.replace(b"MII", b"!", 1) + good)) == 1
