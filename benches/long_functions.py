"""Long functions from physics and finance, each with fifty or more named results.

They are `chain` workloads of workloads.py. Their inputs lie between 0.5 and 1.5, and are scaled
here. The coefficients have plausible sizes, and are not those of any published model.
"""

import math


def ocean_stratification(x, heat, salt, depth):
    """An equation of state, its derivatives, and the mixing that the buoyancy frequency allows."""
    t, s, p = 20 * (heat - 0.5), 33 + 2 * salt, 4000 * (depth - 0.5)
    root = x.sqrt(s)
    t2, s15, p2 = t * t, s * root, p * p
    t3 = t2 * t
    t4 = t2 * t2
    pure = 999.84 + 6.8e-2 * t - 9.1e-3 * t2 + 1.0e-4 * t3 - 1.1e-6 * t4
    by_salt = 0.82 - 4.1e-3 * t + 7.6e-5 * t2 - 8.2e-7 * t3
    by_root = -5.7e-3 + 1.0e-4 * t - 1.7e-6 * t2
    surface = pure + by_salt * s + by_root * s15 + 4.8e-4 * s * s
    stiff_pure = 1.97e5 + 1.5e3 * t - 23.0 * t2 + 0.14 * t3
    stiff_salt = 547.0 - 6.0 * t + 0.11 * t2
    stiff_root = 0.79 + 0.16 * t - 5.3e-3 * t2
    stiff_surface = stiff_pure + stiff_salt * s + stiff_root * s15
    linear_pure = 3.24 + 1.4e-3 * t + 1.2e-4 * t2
    linear_salt = 2.3e-3 - 1.1e-5 * t
    linear = linear_pure + linear_salt * s + 1.9e-4 * s15
    square_pure = 8.5e-6 - 6.1e-7 * t + 5.3e-9 * t2
    square = square_pure + (-9.9e-8 + 2.1e-9 * t) * s
    modulus = stiff_surface + linear * p + square * p2
    squeeze = 1 / (1 - p / modulus)
    density = surface * squeeze
    pure_t = 6.8e-2 - 1.82e-2 * t + 3.0e-4 * t2 - 4.4e-6 * t3
    by_salt_t = -4.1e-3 + 1.52e-4 * t - 2.46e-6 * t2
    by_root_t = 1.0e-4 - 3.4e-6 * t
    surface_t = pure_t + by_salt_t * s + by_root_t * s15
    surface_s = by_salt + 1.5 * by_root * root + 9.6e-4 * s
    stiff_t = 1.5e3 - 46.0 * t + 0.42 * t2 + (-6.0 + 0.22 * t) * s + (0.16 - 1.06e-2 * t) * s15
    linear_t = 1.4e-3 + 2.4e-4 * t - 1.1e-5 * s
    modulus_t = stiff_t + linear_t * p + (-6.1e-7 + 1.06e-8 * t + 2.1e-9 * s) * p2
    stiff_s = stiff_salt + 1.5 * stiff_root * root
    modulus_s = stiff_s + (linear_salt + 2.85e-4 * root) * p
    yielding = density * squeeze * p / (modulus * modulus)
    density_t = surface_t * squeeze - yielding * modulus_t
    density_s = surface_s * squeeze - yielding * modulus_s
    expansion, contraction = -density_t / density, density_s / density
    warming = (t[:, :, 1:] - t[:, :, :-1]) / 50
    salting = (s[:, :, 1:] - s[:, :, :-1]) / 50
    thermal = expansion[:, :, 1:] * warming
    haline = contraction[:, :, 1:] * salting
    frequency2 = 9.81 * (thermal - haline)
    stable = x.maximum(frequency2, 0)
    richardson = stable / 1e-4
    damping = 1 / (1 + 5 * richardson)
    viscosity = 1e-4 + 1e-2 * damping * damping
    diffusivity = 1e-5 + viscosity * damping
    return diffusivity * frequency2


def euler_step(x, density, u, v, w, pressure):
    """The pressure after one step of the Euler equations, with Rusanov's fluxes along each axis."""
    gamma, dt = 1.4, 0.01
    mu, mv, mw = density * u, density * v, density * w
    energy = pressure / (gamma - 1) + 0.5 * (mu * u + mv * v + mw * w)
    enthalpy = energy + pressure
    sound = x.sqrt(gamma * pressure / density)
    fast_x, fast_y, fast_z = u + sound, v + sound, w + sound
    mid, low, high = slice(1, -1), slice(None, -1), slice(1, None)
    inside = (mid, mid, mid)
    west, east = (low, mid, mid), (high, mid, mid)
    south, north = (mid, low, mid), (mid, high, mid)
    below, above = (mid, mid, low), (mid, mid, high)
    ax = 0.5 * (fast_x[west] + fast_x[east])
    ay = 0.5 * (fast_y[south] + fast_y[north])
    az = 0.5 * (fast_z[below] + fast_z[above])

    def face(flux, held, speed, near, far):
        return 0.5 * (flux[near] + flux[far] - speed * (held[far] - held[near]))

    def outflow(across, along, up):
        return (
            across[1:] - across[:-1] + along[:, 1:] - along[:, :-1] + up[:, :, 1:] - up[:, :, :-1]
        )

    uu, vv, ww = mu * u + pressure, mv * v + pressure, mw * w + pressure
    uv, uw, vw = mu * v, mu * w, mv * w
    eu, ev, ew = enthalpy * u, enthalpy * v, enthalpy * w
    mass_x = face(mu, density, ax, west, east)
    mass_y = face(mv, density, ay, south, north)
    mass_z = face(mw, density, az, below, above)
    mu_x = face(uu, mu, ax, west, east)
    mu_y = face(uv, mu, ay, south, north)
    mu_z = face(uw, mu, az, below, above)
    mv_x = face(uv, mv, ax, west, east)
    mv_y = face(vv, mv, ay, south, north)
    mv_z = face(vw, mv, az, below, above)
    mw_x = face(uw, mw, ax, west, east)
    mw_y = face(vw, mw, ay, south, north)
    mw_z = face(ww, mw, az, below, above)
    energy_x = face(eu, energy, ax, west, east)
    energy_y = face(ev, energy, ay, south, north)
    energy_z = face(ew, energy, az, below, above)
    mass_out = outflow(mass_x, mass_y, mass_z)
    mu_out = outflow(mu_x, mu_y, mu_z)
    mv_out = outflow(mv_x, mv_y, mv_z)
    mw_out = outflow(mw_x, mw_y, mw_z)
    energy_out = outflow(energy_x, energy_y, energy_z)
    new_density = density[inside] - dt * mass_out
    new_mu = mu[inside] - dt * mu_out
    new_mv = mv[inside] - dt * mv_out
    new_mw = mw[inside] - dt * mw_out
    new_energy = energy[inside] - dt * energy_out
    kinetic = 0.5 * (new_mu * new_mu + new_mv * new_mv + new_mw * new_mw) / new_density
    return (gamma - 1) * (new_energy - kinetic)


def warm_rain(x, warmth, level, vapour, cloud, rain):
    """The temperature after condensation, autoconversion, accretion and the evaporation of rain."""
    dt, dz, latent, capacity, gas = 5.0, 250.0, 2.5e6, 1004.0, 287.0
    theta, p = 280 + 20 * warmth, 6e4 + 2.5e4 * level
    qv, qc, qr = 8e-3 * vapour, 1e-3 * cloud, 5e-4 * rain
    exner = x.exp(gas / capacity * x.log(p / 1e5))
    kelvin = theta * exner
    virtual = kelvin * (1 + 0.61 * qv - qc - qr)
    air = p / (gas * virtual)
    water = air * qr
    log_water = x.log(1e-3 * water)
    fall = 36.3 * x.exp(0.136 * log_water) * x.sqrt(1.2 / air)
    downpour = water * fall
    inflow = (downpour[1:] - downpour[:-1]) / dz
    air0, kelvin0, p0 = air[:-1], kelvin[:-1], p[:-1]
    qv0, qc0, qr0 = qv[:-1], qc[:-1], qr[:-1]
    settled = x.maximum(qr0 + dt * inflow / air0, 0) + 1e-12
    excess = x.maximum(qc0 - 1e-3, 0)
    autoconversion = 1e-3 * excess
    log_rain = x.log(settled)
    sweep = 2.2 * x.exp(0.875 * log_rain)
    remaining = (qc0 - dt * autoconversion) / (1 + dt * sweep)
    converted = qc0 - remaining
    qr1 = settled + converted
    celsius, offset = kelvin0 - 273.15, kelvin0 - 29.65
    saturation = 611.2 * x.exp(17.67 * celsius / offset)
    dry = p0 - saturation
    qs = 0.622 * saturation / dry
    slope = qs * 4302.6 / (offset * offset)
    feedback = 1 + latent / capacity * slope
    adjustment = (qv0 - qs) / feedback
    condensed = x.maximum(adjustment + remaining, 0) - remaining
    deficit = x.maximum(1 - qv0 / qs, 0)
    log_load = x.log(1e-3 * air0 * qr1)
    ventilation = 1.6 + 124.9 * x.exp(0.205 * log_load)
    resistance = 5.4e5 + 2.55e8 / (p0 * qs)
    drying = deficit * ventilation * x.exp(0.525 * log_load) / (1e-3 * air0 * resistance)
    wanted = dt * drying
    evaporated = wanted - x.maximum(wanted - qr1, 0)
    released = latent / capacity * (condensed - evaporated)
    return kelvin0 + released


def option_book(x, spot, strike, years, volatility):
    """The profit of down-and-out calls and plain puts in a shock, by Taylor's series and Greeks."""
    rate, dividend, move, jump, day = 0.03, 0.01, -0.04, 0.05, 1 / 252

    def normal_cdf(z):
        return 0.5 * (1 + x.erf(z / 2**0.5))

    price, agreed, sigma = 100 * spot, 100 * strike, 0.25 * volatility
    root = x.sqrt(years)
    spread, variance = sigma * root, sigma * sigma
    discount, carry = x.exp(-rate * years), x.exp(-dividend * years)
    held, owed = price * carry, agreed * discount
    moneyness = x.log(price / agreed)
    drift = rate - dividend + 0.5 * variance
    d1 = (moneyness + drift * years) / spread
    d2 = d1 - spread
    n1, n2 = normal_cdf(d1), normal_cdf(d2)
    bell = x.exp(-0.5 * d1 * d1) / math.sqrt(2 * math.pi)
    call = held * n1 - owed * n2
    put = call - held + owed
    call_delta = carry * n1
    put_delta = call_delta - carry
    gamma = carry * bell / (price * spread)
    vega = held * bell * root
    decay = -held * bell * sigma / (2 * root)
    call_theta = decay - rate * owed * n2 + dividend * held * n1
    put_theta = call_theta + rate * owed - dividend * held
    vanna = -carry * bell * d2 / sigma
    volga = vega * d1 * d2 / sigma
    speed = -gamma / price * (d1 / spread + 1)
    zomma = gamma * (d1 * d2 - 1) / sigma
    turn = (2 * (rate - dividend) * years - d2 * spread) / (2 * years * spread)
    charm = dividend * call_delta - carry * bell * turn
    distance = x.log(40 / price)
    power = drift / variance
    mirror = (2 * distance + moneyness) / spread + power * spread
    image_held = held * x.exp(2 * power * distance)
    image_owed = owed * x.exp((2 * power - 2) * distance)
    knocked_in = image_held * normal_cdf(mirror) - image_owed * normal_cdf(mirror - spread)
    survival = 1 - knocked_in / (call + 1e-9)
    step = move * price
    convexity = 0.5 * gamma * step * step + speed * step * step * step / 6
    smile = vega * jump + 0.5 * volga * jump * jump
    cross = vanna * step * jump + 0.5 * zomma * step * step * jump + charm * step * day
    shared = convexity + smile + cross
    call_profit = survival * (call_delta * step + call_theta * day + shared)
    put_profit = put_delta * step + put_theta * day + shared
    return call_profit - 0.5 * put_profit - rate * day * (call - 0.5 * put)
