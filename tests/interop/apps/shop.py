"""A FastAPI service with Strawberry's GraphQL, over the orders.csv in the current folder."""

import asyncio
import csv
import os
import time
from pathlib import Path
from typing import Annotated

import strawberry
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from strawberry import relay
from strawberry.fastapi import GraphQLRouter

EXPORT_SECONDS = 20
ORDERS = Path("orders.csv")


@strawberry.type
class Order(relay.Node):
    number: relay.NodeID[int]
    region: str
    amount: int


@strawberry.type
class Customer:
    id: int
    name: str
    email: str


@strawberry.input
class CustomerInput:
    name: str
    email: str


with ORDERS.open(newline="", encoding="utf-8") as file:
    orders = [Order(number=int(r["number"]), region=r["region"], amount=int(r["amount"])) for r in csv.DictReader(file)]
customers: list[Customer] = []
exports: list[float] = []


@strawberry.type
class Query:
    @relay.connection(relay.ListConnection[Order], max_results=50, description="The latest 400 orders, 50 a page.")
    def recent_orders(self) -> list[Order]:
        return orders[-400:]

    @strawberry.field(description="Every customer.")
    def customers(self) -> list[Customer]:
        return customers


@strawberry.type
class Mutation:
    @strawberry.mutation(description="Registers a customer.")
    def create_customer(self, input: CustomerInput) -> Customer:
        customers.append(Customer(id=len(customers) + 1, name=input.name, email=input.email))
        return customers[-1]

    @strawberry.mutation(description="Changes where a customer's mail goes.")
    def change_email(self, customer_id: int, email: str) -> Customer:
        customers[customer_id - 1].email = email
        return customers[customer_id - 1]


class Export(BaseModel):
    state: str
    status_url: str
    rows: int | None


def authorize(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
    if given.credentials != os.environ["SHOP_TOKEN"]:
        raise HTTPException(401, "wrong token")


app = FastAPI(title="Shop")
app.include_router(
    GraphQLRouter(strawberry.Schema(Query, Mutation)), prefix="/graphql", dependencies=[Depends(authorize)]
)


@app.post("/exports", status_code=202)
async def start_export(request: Request, response: Response) -> Export:
    exports.append(time.monotonic())
    export = await get_export(len(exports), request)
    response.headers["Location"] = export.status_url
    return export


@app.get("/exports/{number}")
async def get_export(number: int, request: Request) -> Export:
    """Its `state` goes from `running` to `finished`."""
    if not 0 < number <= len(exports):
        raise HTTPException(404, "no such export")
    url = str(request.url_for("get_export", number=number))
    if time.monotonic() - exports[number - 1] < EXPORT_SECONDS:
        return Export(state="running", status_url=url, rows=None)
    return Export(state="finished", status_url=url, rows=len(orders))


@app.get("/orders.csv", response_class=FileResponse)
async def download_orders() -> FileResponse:
    return FileResponse(ORDERS)


@app.get("/stock/{item}")
async def check_stock(item: int) -> dict[str, float]:
    """Takes 50 ms. `asked_at` is the time of arrival, in seconds."""
    asked_at = time.monotonic()
    await asyncio.sleep(0.05)
    return {"item": item, "asked_at": asked_at}
