"""What a browser sees: set-up, and behind the operator's token the cases and their overview."""

from starlette.routing import Route

from handlers.pages import access, case, listing, overview, rendering, setup, status

ROUTES = [
    Route("/", access.for_the_operator(overview.show)),
    Route("/cases", access.for_the_operator(listing.show)),
    Route("/cases/{id}", access.for_the_operator(case.show)),
    Route("/status", access.for_the_operator(status.show)),
    Route("/sign-in", access.sign_in, methods=["GET", "POST"]),
    Route("/sign-out", access.sign_out, methods=["POST"]),
    Route("/setup/callback", setup.finish),
    Route("/setup/{secret}", setup.choose),
    Route("/setup/{secret}/review", setup.review),
    Route("/installed", status.installed),
    Route("/style.css", rendering.stylesheet),
]
