from types import SimpleNamespace

T = SimpleNamespace(
    top=0.8,
    fdf=4,
    df=4,
    ratio=3,
    maxdf=120,
    density=1,
    line=1,
    ridge=1,
    kdiv=4,
    kmax=256,
    decay=0.75,
    reach=0.1,
    power=0.5,
    damping=0.0,
    most_active=32,
    patience=6,
    tolerance=1e-4,
    most_rounds=300,
    pk=32,
    pdiv=3,
    sk=8,
    sdf=(8,),
    pdf=(8, 24, 72),
    per=3,
    pmax=48,
    z=0.5,
    pfeat=32,
    keep=0.0,
    p={},
    verbose=0,
)
T.clip = 0
T.df = 2; T.per = 5; T.pmax = 64
T.lev=0.02; T.zs=9; T.gate=0.5; T.z=-9; T.sdf=(6,20)
T.margin=0.1; T.zs=16; T.gate=0; T.kdiv=8; T.most_active=64; T.z=1
T.damping=0
